import numpy as np

from insulscope.models.confidence import confident_votes, labels_of
from insulscope_handheld import protocol
from insulscope_handheld.double_check import NO_VOTE, UNFAMILIAR, UNSURE, name_of


def test_a_finding_needs_more_certainty_than_the_normal_label():
    rows = np.float32([[0.65, 0.35], [0.55, 0.45], [0.35, 0.65], [0.2, 0.8]])
    assert confident_votes(rows, 0) == [0, UNSURE, UNSURE - 1, 1]
    assert confident_votes(rows, None) == [UNSURE, UNSURE, UNSURE - 1, 1]


def test_an_unsure_vote_keeps_its_label_in_scores_records_and_frames():
    votes = [1, UNSURE - 1, UNSURE, NO_VOTE, UNFAMILIAR]
    assert labels_of(np.array(votes)).tolist() == [1, 1, 0, NO_VOTE, UNFAMILIAR]
    assert name_of(UNSURE - 1, ("no", "yes")) == "yes"
    assert protocol.Window("ultrasound", 1, 0, votes).votes == votes
