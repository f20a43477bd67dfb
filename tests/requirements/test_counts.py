"""What counts as one of a unit."""

import pytest

from deliberate_decoding.requirements.counts import UNITS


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
