"""What counts as one of a unit."""

import pytest

from deliberate_decoding.requirements.counts import UNITS, Bounds, Count


@pytest.mark.parametrize(
    ("unit", "text", "count"),
    [
        ("sentences", "9. Go home now.\n10. Stay there.", 2),
        ("answers", "Run this:\n```\nls\n```\nThat is all.", 1),
        ("answers", "Yes.\n******\nNo.", 2),
    ],
)
def test_marks_of_layout_are_not_counted(unit, text, count):
    assert UNITS[unit].count(text) == count


def test_a_ceiling_from_elsewhere_makes_no_floor_of_a_rough_length():
    rough, ceiling = Bounds(425, 575, is_rough=True), Bounds(0, 999)
    for joined in (rough & ceiling, ceiling & rough):
        assert not Count("words", joined).is_owed_more("word " * 300)
    assert Count("words", rough & Bounds(450)).is_owed_more("word " * 300)
