"""Code in an answer is checked, and written again if it fails."""

import subprocess
import sys

import pytest
from scripted import LOCAL, PLAIN_SERVER, Author, drafts, scripted_decoder

from deliberate_decoding import InvalidInputError, Runner
from deliberate_decoding.core.events import Text
from deliberate_decoding.prompts import code as say
from deliberate_decoding.task import Kind
from deliberate_decoding.verifiers.code.examples import LONGEST, MOST_TESTS

ASK = "Write double(n).\ndouble(3) should return 6"
RIGHT, WRONG = "def double(n):\n    return n * 2", "def double(n):\n    return n + 2"
EXPLAINED = "It takes the number. Then it doubles it. That is all."


def answer(code, after=EXPLAINED, tag="python"):
    return f"Here it is:\n\n```{tag}\n{code}\n```\n\n{after}".strip()


class Coder(Author):
    """It writes `own` first and then the `rewrites`, the last one for ever."""

    def __init__(self, own, *rewrites, explains=False, calls=""):
        super().__init__(self._write, kind=Kind.CODE)
        self.own, self.rewrites, self.explains, self.calls = own, list(rewrites), explains, calls

    def _write(self, request):
        if request.prefix.endswith("```\n\n"):
            return EXPLAINED
        if "short calls" in request.messages[-1].content:
            return self.calls
        if self.own:
            own, self.own = self.own, None
            return own
        code = self.rewrites.pop(0) if self.rewrites[1:] else self.rewrites[0]
        if request.prefix.endswith("#"):
            code = f" Twice 3 is 6.\n{WRONG}"
        return f"{code}\n```\n\nI have found my mistake." if request.prefix else answer(code)

    def __call__(self, request):
        taught = request.messages[0].content
        if taught.startswith(say.WANTS_CODE):
            return request.options[self.explains]
        if taught.startswith(say.WANTED_VALUE):
            return " 6"
        if taught.startswith(say.NEEDED_WORDS):
            return " double, 2025"
        return super().__call__(request)


def run(ask, coder, abilities=LOCAL, **options):
    """The result, and the requests for text. What was streamed must be the answer."""
    decoder = scripted_decoder(coder, abilities)
    events = list(decoder.stream(ask, **options))
    result = events[-1].result
    assert "".join(event.text for event in events if isinstance(event, Text)) == result.answer
    return result, drafts(decoder.scheduler.backend)


def found(result):
    return [(one.claimed, one.found, one.passed) for one in result.evidence]


def test_a_draft_that_passes_stands_and_nothing_else_is_written():
    result, written = run(ASK, Coder(answer(RIGHT)))
    assert (result.answer, result.verified, len(written)) == (answer(RIGHT), True, 1)
    assert ("double(3) == 6", "6", True) in found(result)


def test_the_explanation_streams_once_the_code_has_passed():
    decoder = scripted_decoder(Coder(answer(RIGHT)))
    for event in decoder.stream(ASK):
        if isinstance(event, Text) and "It takes" in event.text:
            break
    assert "That is all" not in event.text


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_a_draft_that_fails_is_repaired_and_explained(abilities):
    result, written = run(ASK, Coder(answer(WRONG), WRONG, RIGHT), abilities)
    assert (result.answer, result.verified) == (answer(RIGHT), True)
    assert "double(3) must give 6, but it gave 5" in written[1].messages[-1].content


def test_the_explanation_is_written_without_the_failure_in_view():
    _, written = run(ASK, Coder(answer(WRONG), RIGHT))
    assert written[-1].messages == written[0].messages
    assert written[-1].prefix == answer(RIGHT, "") + "\n\n"


def test_code_alone_stays_code_alone():
    result, _ = run(ASK, Coder(answer(WRONG, ""), RIGHT))
    assert result.answer == answer(RIGHT, "")


def test_a_draft_that_nothing_mends_is_finished_and_reported():
    result, _ = run(ASK, Coder(answer(WRONG), "def double(n):\n    return n"))
    assert (result.answer, result.verified, result.finish_reason) == (answer(WRONG), False, "stop")
    assert ("double(3) == 6", "5", False) in found(result)


@pytest.mark.parametrize(
    "rewrite",
    [
        "def double(n):\n    return 6",
        "def double(n):\n    if n == 3:\n        return 6\n    return n + 2",
        "import numpy\ndef double(n):\n    return numpy.add(n, 2)",
        "def twice(n):\n    return n * 2",
        "print(6)",
    ],
)
def test_only_code_that_is_shown_to_work_is_a_repair(rewrite):
    result, _ = run(ASK, Coder(answer(WRONG), rewrite))
    assert (result.answer, result.verified) == (answer(WRONG), False)


def test_the_model_is_told_of_a_wrong_type():
    _, written = run(ASK, Coder(answer("def double(n):\n    return str(n * 2)"), RIGHT))
    assert "it gave '6' (of type str, where int is needed)" in written[1].messages[-1].content


def test_a_rewrite_that_runs_on_is_given_up():
    endless = RIGHT + "".join(f"\nprint(double({number}))" for number in range(200))
    result, _ = run(ASK, Coder(answer(WRONG), endless))
    assert result.answer == answer(WRONG)
    assert result.usage.completion_tokens < 500


def test_what_the_sandbox_cannot_run_stands():
    code = "import numpy\ndef double(n):\n    return numpy.add(n, 2)"
    result, written = run(ASK, Coder(answer(code)))
    assert (result.answer, result.verified, len(written)) == (answer(code), None, 1)
    assert "numpy" in result.evidence[-1].found


def test_a_coroutine_is_not_held_to_a_plain_call():
    result, _ = run(ASK, Coder(answer(f"async {RIGHT}"), RIGHT))
    assert (result.answer, result.verified) == (answer(f"async {RIGHT}"), None)


def test_a_value_that_the_words_do_not_ask_for_is_no_example():
    ask = "Now double(3) gives 5, but I want 6."
    result, _ = run(ask, Coder(answer(RIGHT)))
    assert [one.claimed for one in result.evidence if one.kind == "example"] == ["double(3) == 6"]


@pytest.mark.parametrize(("explains", "code", "verified"), [(True, WRONG, None), (False, RIGHT, True)])
def test_quoted_code_is_blamed_only_if_it_was_to_be_mended(explains, code, verified):
    result, _ = run(
        f"Help.\n{WRONG}\n\nassert double(3) == 6", Coder(answer(WRONG), RIGHT, explains=explains)
    )
    assert (result.answer, result.verified) == (answer(code), verified)


def test_the_models_own_code_is_blamed_when_it_repeats_it():
    chat = [("user", "Write it."), ("assistant", answer(WRONG)), ("user", "No, double(3) should be 6.")]
    messages = [{"role": role, "content": content} for role, content in chat]
    result, _ = run(messages, Coder(answer(WRONG), RIGHT, explains=True))
    assert result.answer == answer(RIGHT)


def test_a_formula_in_the_request_names_no_function():
    result, _ = run("Code the series with g(0) = 0 and g(1) = 2.", Coder(answer(RIGHT)))
    assert (result.answer, result.verified) == (answer(RIGHT), None)


def test_a_quote_beside_the_fix_is_not_run():
    own = answer(RIGHT, answer(WRONG, "That was yours."))
    result, written = run(f"Fix it.\n{WRONG}\n\nassert double(3) == 6", Coder(own))
    assert (result.answer, result.verified, len(written)) == (own, True, 1)


def test_a_change_that_breaks_the_old_examples_is_reported_and_not_undone():
    result, _ = run(f"Make it add 2.\n{RIGHT}\n\nassert double(3) == 6", Coder(answer(WRONG), RIGHT))
    assert (result.answer, result.verified) == (answer(WRONG), False)


@pytest.mark.parametrize("own", ["def double(n:\n    return n * 2", "def twice(n):\n    return n * 2"])
def test_without_examples_it_must_parse_and_define_what_was_asked_for(own):
    result, _ = run("Write double(n).", Coder(answer(own), RIGHT))
    assert (result.answer, result.verified) == (answer(RIGHT), None)


def test_code_that_is_broken_on_purpose_stands():
    own = answer("print 'hello'")
    result, _ = run("Show me a syntax error.", Coder(own, explains=True))
    assert (result.answer, result.verified) == (own, None)


@pytest.mark.parametrize(
    ("tag", "broken", "whole"),
    [("json", '{"a": 1,}', '{"a": 1}'), ("yaml", "a: b: c", "a: b"), ("toml", "a = b", 'a = "b"')],
)
def test_data_is_written_again_until_it_parses(tag, broken, whole):
    result, _ = run("Give me a config.", Coder(answer(broken, tag=tag), whole))
    assert (result.answer, result.verified) == (answer(whole, tag=tag), None)


def test_only_the_block_that_failed_is_written_again():
    own = answer(RIGHT, answer("{'a': 1}", tag="json"))
    result, _ = run(ASK, Coder(own, '{"a": 1}'))
    assert result.answer == answer(RIGHT, answer('{"a": 1}', tag="json"))


@pytest.mark.parametrize("own", ["SELECT total FROM orders WHERE year = 2025", "SELECT amount FROM orders"])
def test_a_query_must_fit_the_schema_and_use_the_values_that_were_asked_for(own):
    right = "SELECT amount FROM orders WHERE year = 2025"
    result, _ = run(
        "orders(id, amount, year)\nList the amounts of 2025.", Coder(answer(own, tag="sql"), right)
    )
    assert (result.answer, result.verified) == (answer(right, tag="sql"), None)
    assert found(result) == [("valid SQL", "it runs on empty tables", True)]


@pytest.mark.parametrize("tag", ["python", "rust"])
def test_code_that_was_cut_off_is_left_open_and_reported(tag):
    long = "\n".join(f"x{number} = {number}" for number in range(40))
    result, _ = run("Write it.", Coder(answer(long, tag=tag), long), max_tokens=40)
    assert (result.answer.count("```"), result.verified, result.finish_reason) == (1, False, "length")


def test_code_that_was_cut_off_gives_way_to_shorter_code():
    long = "\n".join(f"x{number} = {number}" for number in range(40))
    result, _ = run(ASK, Coder(answer(long), RIGHT), max_tokens=50)
    assert (result.answer, result.verified) == (answer(RIGHT), True)


def in_python(program):
    return subprocess.run([sys.executable, "-I", "-"], input=program, text=True, capture_output=True).stdout


async def in_python_later(program):
    return in_python(program)


@pytest.mark.parametrize("function", [in_python, in_python_later])
def test_a_callers_runner_runs_what_the_sandbox_cannot(function):
    wrong, right = (
        f"from operator import {name}\ndef double(n):\n    return {name}(n, 2)" for name in ("add", "mul")
    )
    result, _ = run(ASK, Coder(answer(wrong), right), requirements=Runner(function))
    assert (result.answer, result.verified, result.requirements[0].met) == (answer(right), True, True)


def test_a_runner_that_fails_leaves_the_answer_unknown():
    result, _ = run(ASK, Coder(answer(WRONG)), requirements=Runner(lambda program: 1 / 0))
    assert (result.answer, result.verified) == (answer(WRONG), None)


def test_a_runner_must_return_text():
    with pytest.raises(InvalidInputError, match="printed"):
        run(ASK, Coder(answer(WRONG)), requirements=Runner(lambda program: 0))


@pytest.mark.parametrize(
    ("own", "samples", "kept", "verified"),
    [
        (WRONG, [RIGHT, RIGHT, WRONG, RIGHT], RIGHT, False),
        (WRONG, [RIGHT, RIGHT, WRONG, "def double(n):\n    return 0"], WRONG, False),
        (RIGHT, ["def double(n):\n    return n + n"], RIGHT, None),
    ],
)
def test_at_high_effort_the_commonest_behaviour_wins(own, samples, kept, verified):
    coder = Coder(answer(own), *samples, calls="2)\ndouble(5)\n```")
    result, _ = run("Write double(n).", coder, effort="high")
    assert (result.answer, result.verified) == (answer(kept), verified)
    assert result.evidence[-1].kind == "agreement"


def test_an_answer_without_code_costs_no_question():
    decoder = scripted_decoder(Coder("It is 6."))
    assert decoder.run("If f(3) should be 6, what is f(3)?").evidence == []
    assert not any(one.messages[0].content == say.WANTED_VALUE for one in decoder.scheduler.backend.requests)


@pytest.mark.parametrize(
    ("line", "count"), [("assert double({0}) == {1}", 35), ("double({0} * 0 + 3) should return 6", 10)]
)
def test_the_last_of_many_examples_is_run_too(line, count):
    lines = [line.format(number, 2 * number) for number in range(count)]
    result, _ = run("\n".join([*lines, "double(4) should return 6"]), Coder(answer(RIGHT), RIGHT))
    assert (result.verified, found(result)[-1]) == (False, ("double(4) == 6", "8", False))


@pytest.mark.parametrize(
    "more",
    [
        "assert double(3) == 6\n" * (MOST_TESTS + 1),
        "double(3) -> 6\n" * 501,
        f"assert double(len('{'a' * LONGEST}')) == 1",
        "".join(f"double({number}) was called at 9\n" for number in range(10, 19)),
    ],
    ids=["asserts", "arrows", "long", "no examples"],
)
def test_examples_that_may_be_unread_leave_a_repair_unverified(more):
    result, _ = run(f"assert double(3) == 6\n{more}", Coder(answer(WRONG), RIGHT))
    assert (result.answer, result.verified) == (answer(RIGHT), None)
    assert found(result)[-1] == ("any further examples", "the request was not read in full", None)
