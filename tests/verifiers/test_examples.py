"""Examples are found in a request by their syntax, and run on only the code that they need."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from deliberate_decoding.verifiers.code import syntax
from deliberate_decoding.verifiers.code.blocks import blocks_in
from deliberate_decoding.verifiers.code.examples import Example, asserts_in, doctests_in
from deliberate_decoding.verifiers.code.program import Program, given_in
from deliberate_decoding.verifiers.code.running import in_the_sandbox
from deliberate_decoding.verifiers.code.shortcuts import is_hard_coded
from deliberate_decoding.verifiers.code.worded import calls_in, pairs_in

READERS = (asserts_in, doctests_in, calls_in)


def program(source, request=""):
    return Program(tuple(syntax.parse(source).body), tuple(given_in(request)))


def examples_in(text):
    return [one for read in READERS for one in read(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("assert f(1) == [2]", ["f(1) == [2]"]),
        ("It must pass `assert f(1) == 2` and `assert not f(0)`.", ["f(1) == 2", "not f(0)"]),
        ("So assert 'a' == f(1) is what I need, and fast.", ["f(1) == 'a'"]),
        ("assert f(\n    1,\n) == 2, 'why'\nassert f(2) > 3  # big", ["f(1) == 2", "f(2) > 3"]),
        ('    >>> f(1)\n    2\n    >>> f("a")\n    "b"\n    """', ["f(1) == 2", "f('a') == 'b'"]),
        (">>> f(-1)\nTraceback (most recent call last):\nValueError: no", ["f(-1) raises ValueError"]),
        ("f(1) -> 2, f(2) => true\nf([]) ➞ []  # 3 of them", ["f(1) == 2", "f(2) == True", "f([]) == []"]),
        (
            "f(1) -> 1,000\nf(2) -> -1,234.50\nf(3) -> 0,125",
            ["f(1) == 1000", "f(2) == -1234.50", "f(3) == 0.125"],
        ),
        ("f(1) -> 1,2,3", []),
        ("print(f(1))  # -> 2", ["f(1) == 2"]),
    ],
)
def test_code_and_arrows_are_sure(text, expected):
    assert [(str(one), one.sentence) for one in examples_in(text)] == [(one, "") for one in expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('f([5, 1]) should return "1,5"\nf([]) should return ""', ["f([5, 1]) == '1,5'", "f([]) == ''"]),
        ("Вызов f('а)б') должен вернуть «ба». Это 1 функция.", ["f('а)б') == 'ба'"]),
        ("f(3)应该返回6。", ["f(3) == 6"]),
        ("f(5) soll 2,5 ergeben", ["f(5) == 2.5"]),
        ("I expect 6 from f(3).", ["f(3) == 6"]),
        ("f(0) must raise a ZeroDivisionError", ["f(0) raises ZeroDivisionError"]),
        ("f(3) = 5 now, but I don't want less than 6", ["f(3) == 5", "f(3) == 6"]),
        ("Write f(n), which returns 1 if it's odd.", []),
        ("f(4) -> f(3) + f(2)", []),
    ],
)
def test_words_in_any_language_give_candidates(text, expected):
    assert [str(one) for one in examples_in(text) if one.sentence] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Example 1:\nInput: nums = [2, 7], target = 9\nOutput: [0, 1]", ["f([2, 7], 9) == [0, 1]"]),
        ("For 'ab' and 2 it gives 'abab'.", ["f('ab', 2) == 'abab'"]),
        ("1, 2 -> 3; 2, 2 -> 4", ["f(1, 2) == 3", "f(2, 2) == 4"]),
        ("The digits are 0, 1, 2, 3, 4 and 5.", []),
    ],
)
def test_values_without_a_call_go_to_the_parameters(text, expected):
    assert list(map(str, pairs_in(text, program("def f(a, b): return a").entry))) == expected


@pytest.mark.parametrize(
    ("source", "text", "verdict"),
    [
        ("def f(n): return n / 3", "f(1) -> 0.333", True),
        ("def f(n): return n / 3", "assert f(1) == 0.333", False),
        ("def f(n): return n + 0.4", "f(1) -> 1", False),
        ("def f(n): print('a', n)", ">>> f(1)\na 1", True),
        ("def f(n): return str(n)", "f(1) -> 1", False),
        ("def f(n): raise ValueError()", "f(1) -> ValueError", True),
        ("def f(n): return n", "f(1) -> ValueError", False),
        ("def f(n): return n\nx = int(input())\nprint(f(x))\nimport unittest", "f(1) -> 1", True),
        ("T = {}\nfor i in range(3): T[i] = -i\ndef f(n): return T[n]", "f(2) -> -2", True),
        ("def f(n): return g(n)", "import math\ndef g(n):\n    return math.isqrt(n)\n\nf(9) -> 3", True),
        ("class S:\n def put(s, x): s.x = x", "s = S()\ns.put(2)\nassert s.x == 2", True),
        ("class S:\n def put(s, x): s.x = x", ">>> s = S()\n>>> s.put(2)\n>>> s.x\n3", False),
        ("def f(s): return sorted(set(s))", "f([2, 1, 2]) -> [1, 2]", True),
        ("def f(s): return {x for x in set(s)}", "f([2, 1]) -> {1, 2}", True),
        (
            "def f(s):\n t = set()\n return [x for x in s if not (x in t or t.add(x))]",
            "f([2, 1]) -> [2, 1]",
            True,
        ),
        # Faults of the code
        ("def f(s): return list(set(s))", "f([2, 1]) -> [1, 3]", False),
        ("def f(s): return sorted(set(s))", "f([2, 1]) -> [2, 1]", False),
        ("def f(n): return math.sqrt(n)", "f(1) -> 1", False),
        ("def f(n): return [n].length", "f(1) -> 1", False),
        ("def f(n): return n < 'a'", "f(1) -> 1", False),
        ("def f(n):\n while True: pass", "f(1) -> 1", False),
        # Gaps that are bridged
        ("def f(d): return max(d, key=d.get)", "f({1: 2}) -> 1", True),
        ("def f(s): return list(map(str.upper, s))", "f('a') -> ['A']", True),
        ("def f(s): return next(c for c in s)", "f('a') -> 'a'", True),
        ("def f(s):\n del s[0]\n del s[1:]\n return s", "f([1, 2, 3]) -> [2]", True),
        ("import string\ndef f(n): return string.digits[n]", "f(1) -> '1'", True),
        # Gaps that are unknown
        ("def f(n): yield n", "list(f(1)) -> [1]", None),
        ("import heapq\ndef f(s): return heapq.nsmallest(1, s)", "f([1]) -> [1]", None),
        ("def f(s): return s.translate({})", "f('a') -> 'a'", None),
        ("def f(n): return callable(n)", "f(1) -> False", None),
        ("import re\ndef f(s): return re.sub('a', lambda m: 'b', s)", "f('a') -> 'b'", None),
        ("class A:\n def __len__(s): return 1\ndef f(n): return len(A())", "f(1) -> 1", None),
        ("def f(s): return list(set(s))", "f([2, 1]) -> [2, 1]", None),
        ("def f(unsorted):\n s = set(unsorted)\n return list(s)", "f([3, 1, 2]) -> [1, 2, 3]", None),
        ("def f(s): return [*set(s)]", "f([2, 1]) -> [1, 2]", None),
        ("def f(s): return ''.join(x for x in {x for x in s})", "f('ab') -> 'ab'", None),
        ("def f(s): return max(set(s), key=s.count)", "f([2, 1]) -> 1", None),
        ("def f(path): return open(path).read()", "f('notes.txt') -> ''", None),
    ],
)
def test_an_example_passes_fails_or_cannot_be_run(source, text, verdict):
    [example] = examples_in(text)
    assert in_the_sandbox(program(source, text), example).meets(example) is verdict


@pytest.mark.parametrize(
    ("body", "call", "expected", "is_so"),
    [
        ("return 'ba'", "f('ab')", "'ba'", True),
        ("return 'ba' if x == 'ab' else x", "f('ab')", "'ba'", True),
        ("return 1 if x == 0 else x", "f(0)", "1", False),
        ("return 'yes' if x % 10 == 0 else 'no'", "f(10)", "'yes'", False),
    ],
)
def test_a_hard_coded_value_is_told_from_a_base_case(body, call, expected, is_so):
    assert is_hard_coded(program(f"def f(x): {body}"), Example(call, expected)) is is_so


def test_blocks_are_found_within_lists_and_longer_fences():
    text = "1. Run:\n   ```Python\n   x = 1\n   ```\n````md\n```json\n```\n````\n```\nSELECT 1"
    assert [(one.language, one.source, one.is_closed) for one in blocks_in(text)] == [
        ("python", "x = 1", True),
        ("md", "```json\n```", True),
        ("sql", "SELECT 1", False),
    ]


PIECES = [
    "f(",
    ")",
    "[",
    "]",
    "'",
    '"',
    "«",
    "»",
    "1",
    "1,5",
    " ",
    "\n",
    ">>> ",
    "assert ",
    "==",
    "->",
    "```",
]


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "f(1)", "ValueError", "\0", "\\", ". ", "*", "yield", ":"])))
def test_whatever_is_found_is_python(pieces):
    text = "".join(pieces)
    for example in (*examples_in(text), *pairs_in(text, program("def f(a): return a").entry)):
        assert syntax.expression_in(f"({example.call}, {example.expected})")
        assert isinstance(example.needs, set)
