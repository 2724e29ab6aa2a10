import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from insulscope.errors import UserError
from insulscope_host.datasets import Target, choose_targets
from insulscope_host.datasets.cautions import cautions
from insulscope_host.datasets.splits import specimen_folds, window_split
from tests.host.harness.made import dataset_of


@pytest.mark.parametrize(
    ("header", "rows", "chosen"),
    [
        (
            "perforated contaminated case wet",
            ("a no no 1 no", "b yes yes 5 yes"),
            "perforated contaminated",
        ),
        ("icing material rig", ("a iced glass 1", "b ice-free glass 2"), "icing"),
        ("fault kv distance_m", ("a chip 10 1", "b crack 20 2"), "fault"),
        ("cracked dirty rig wet", ("a no yes 1 no", "b yes no 2 yes"), "cracked dirty"),
        ("material", ("a glass", "b porcelain"), "material"),
    ],
)
def test_targets_are_told_from_groupings(header, rows, chosen):
    assert [each.name for each in choose_targets(dataset_of(header, *rows))] == chosen.split()


def test_targets_that_cannot_be_told_are_asked_for():
    dataset = dataset_of("fault rig", "a chip 1", "b crack 2")
    with pytest.raises(UserError, match=r"fault, rig. Name it with --target"):
        choose_targets(dataset)
    with pytest.raises(UserError, match=r"no column 'falt'. Did you mean 'fault'"):
        choose_targets(dataset, ["falt"])
    assert choose_targets(dataset, [" Fault"]) == (Target("fault", ("chip", "crack"), None),)


def test_the_normal_label_is_found_or_named_and_comes_first():
    dataset = dataset_of("icing", "a heavy", "b ice_free", "c light")
    assert choose_targets(dataset) == (Target("icing", ("ice_free", "heavy", "light"), 0),)
    assert choose_targets(dataset, normals=["Icing = Light"])[0].labels[0] == "light"
    with pytest.raises(UserError, match=r"no label 'lihgt'. Did you mean 'light'"):
        choose_targets(dataset, normals=["icing=lihgt"])
    with pytest.raises(UserError, match="Did you mean 'icing'"):
        choose_targets(dataset, normals=["icng=light"])


@given(
    st.lists(st.tuples(*map(st.sampled_from, ("abcdefgh", "xyz", "pq"))), min_size=2, max_size=20),
    st.integers(2, 6),
)
def test_folds_keep_specimens_whole_and_train_on_every_label(rows, folds):
    dataset = dataset_of("first second", *map(" ".join, rows))
    assume(all(len(set(dataset.values(column))) > 1 for column in dataset.columns))
    targets, specimens = choose_targets(dataset, dataset.columns), np.array(dataset.specimens)

    def has_every_label(entries):
        return all(len(set(t.truth(dataset)[entries])) == len(t.labels) for t in targets)

    tested = []
    for split in specimen_folds(dataset, targets, folds):
        assert len(split.test) > 0
        assert sorted([*split.train, *split.test]) == list(range(len(rows)))
        assert set(specimens[split.train]).isdisjoint(specimens[split.test])
        assert has_every_label(split.train)
        tested += set(specimens[split.test])
    assert sorted(tested) == sorted(n for n in set(specimens) if has_every_label(specimens != n))


def test_folds_are_stratified_and_follow_the_seed():
    dataset = dataset_of("label", *(f"s{n} {'yes' if n < 5 else 'no'}" for n in range(20)))
    targets = choose_targets(dataset)
    first, again, other = (
        [split.test.tolist() for split in specimen_folds(dataset, targets, 5, seed)]
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert [(len(test), sum(index < 5 for index in test)) for test in first] == [(4, 1)] * 5


def test_the_papers_protocol_shuffles_each_class_apart():
    classes = np.repeat([0, 1, 2], 75)
    split = window_split(classes)
    assert np.bincount(classes[split.test]).tolist() == [15, 15, 15]
    assert len(split.train) == 180
    assert np.diff(split.test[:15]).max() > 1


def said_of(header, *rows):
    dataset = dataset_of(header, *rows)
    return " ".join(cautions(dataset, choose_targets(dataset)))


def test_a_balanced_design_has_no_cautions():
    rows = ("a no 10 1 1.1", "b no 20 1 1.2", "c yes 10 2 1.3", "d yes 20 2 1.4")
    assert said_of("label kv case distance", *rows) == ""


def test_labels_that_coincide_with_a_column_are_named():
    said = said_of("label day", "a no mon", "b no mon", "c yes tue", "d yes tue")
    assert "'label' coincides with 'day'." in said
    rows = ("a no 10", "b no 20", "c chip 10", "d chip 20", "e crack 30", "f crack 30")
    assert "'label' coincides with 'kv' for crack." in said_of("label kv", *rows)
    rows = ("a no no", "b no no", "c yes no", "d yes yes")
    assert "Wherever 'wet' is 'yes', 'label' is 'yes'" in said_of("label wet", *rows)


def test_a_label_of_one_specimen_is_named():
    assert "'label' has only one for yes" in said_of("label", "a no", "b no", "c yes", "c yes")
