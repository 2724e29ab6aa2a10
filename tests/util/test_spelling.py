import pytest

from insulscope._util.spelling import misspelling_of, nearest

NAMES = ("file", "scale", "specimen", "shunt_ohms", "ni")


@pytest.mark.parametrize(
    ("typed", "suggested", "refused_for"),
    [
        ("speciman", "specimen", "specimen"),
        ("fiel", "file", "file"),
        ("shunt", "shunt_ohms", None),
        ("NIDAQ", "ni", None),
        ("case", "scale", None),
        ("weather", None, None),
        ("", None, None),
    ],
)
def test_a_refusal_needs_a_closer_match_than_a_hint(typed, suggested, refused_for):
    assert (nearest(typed, NAMES), misspelling_of(typed, NAMES)) == (suggested, refused_for)
