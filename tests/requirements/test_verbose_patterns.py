"""A pattern that is laid out for reading means what it would on one line."""

import random
import re

import pytest

from deliberate_decoding import InvalidInputError, Regex

PIECES = ["a", "b?", "(a|b)", r"\ ", r"\#", "[#a]", "[ b]", "a{1,2}"]
LAYOUT = ["", " ", "\t", "\n", "\r\n  ", " # it's (a [note\n", "#)\n"]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("(?x) a # note\n b", "ab", "a"),
        ("(?x) a\n b", "ab", "a\nb"),
        ("(?ix)\n ^ a b $  # all of it\n", "AB", "a b"),
        ("(?x: a # note\n)b c", "ab c", "abc"),
        ("(?x) a (?-x: b) c", "a bc", "abc"),
        ("(?x) [a b]+", "ab", "a b"),
        ("a # b\nc", "a # b\nc", "ac"),
    ],
)
def test_comments_and_line_breaks_are_no_part_of_a_verbose_pattern(pattern, good, bad):
    rule = Regex(pattern)
    assert (rule.is_met(good), rule.is_met(bad)) == (True, False)


@pytest.mark.parametrize("seed", range(20))
def test_a_compiled_pattern_means_what_it_does_to_python(seed):
    chance = random.Random(seed)
    pattern = re.compile("".join(one + chance.choice(LAYOUT) for one in chance.sample(PIECES, 2)), re.VERBOSE)
    texts = [first + second + third for first in "ab #" for second in ["", *"ab #"] for third in ["", *"a\n"]]
    assert list(filter(Regex(pattern).is_met, texts)) == list(filter(pattern.fullmatch, texts))


def test_a_stray_bracket_is_refused():
    with pytest.raises(InvalidInputError, match="cannot be used"):
        Regex("(?x) a) b")
