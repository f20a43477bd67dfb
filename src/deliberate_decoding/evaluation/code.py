"""`eval code`: Python functions with hidden tests, in the formats of HumanEval and MBPP."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task, right_among_verified
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.verifiers.code import syntax
from deliberate_decoding.verifiers.code.blocks import PYTHON, blocks_in
from deliberate_decoding.verifiers.code.examples import Example, asserts_in, doctests_in
from deliberate_decoding.verifiers.code.program import Program
from deliberate_decoding.verifiers.code.running import in_the_sandbox
from deliberate_decoding.verifiers.code.worded import calls_in

MAX_TOKENS = 600
_COMPLETE = "Complete this Python function. Only the code, please.\n\n```python\n{}\n```"
_MUST_PASS = "\n\nIt must pass this test:\n\n{}"


@dataclass(frozen=True)
class Tests:
    given: str  # the code in the prompt
    hidden: str  # it defines `check(candidate)`
    entry_point: str
    solution: str


def read_tasks(path: Path) -> list[Task[Tests]]:
    return [_task(record) for record in read_records(path)]


def _task(record: Record) -> Task[Tests]:
    begun, name = record.text("prompt"), record.text("entry_point")
    shown = record.get("given_tests") or []
    if not (isinstance(shown, list) and all(isinstance(test, str) for test in shown)):
        raise record.error("'given_tests' must be a list of asserts")
    if not name.isidentifier():
        raise record.error("'entry_point' must be the name of a function")
    if "check" not in syntax.bound_by(syntax.statements_in(record.text("test"))):
        raise record.error("'test' must be Python that defines check(candidate)")
    solution = record.text("canonical_solution") if record.get("canonical_solution") else ""
    tests = Tests(
        begun,
        record.text("test"),
        name,
        begun + solution if solution[:1].isspace() and not syntax.statements_in(solution) else solution,
    )
    prompt = _COMPLETE.format(begun.strip()) + "".join(_MUST_PASS.format(test.strip()) for test in shown[:1])
    return Task(prompt, tests, {"max_tokens": MAX_TOKENS}, key=record.get("task_id"))


def grade(attempts: Sequence[Attempt[Tests]], judge: Model, log: RowLog) -> list[Row]:
    """A task whose own solution fails in the sandbox is left out. An answer that cannot be run fails."""
    verdicts = []
    for attempt in attempts:
        tests = attempt.task.expected
        sources = [block.source for block in blocks_in(attempt.response) if block.language == PYTHON]
        can_test = not tests.solution or _passes([tests.solution], tests)[0]
        passed, found = _passes(sources, tests)
        verdicts.append(
            {
                "passed": bool(passed) if can_test else None,
                "found": found,
                "cannot_run": passed is None if can_test else None,
                "fails_its_example": _fails_an_example(_program(sources, tests), attempt.task.prompt),
            }
        )
    return verdicts


def _program(sources: Sequence[str], tests: Tests, more: str = "") -> Program:
    own = tuple(one for source in (*sources, more) for one in syntax.statements_in(source))
    return Program(own, tuple(syntax.statements_in(tests.given)))


def _passes(sources: Sequence[str], tests: Tests) -> tuple[bool | None, str]:
    """The tests' `check` gets a name of its own, since a task's function may be called that too."""
    hidden = tests.hidden.replace("def check(", "def _check(", 1)
    candidate = tests.entry_point if "candidate(" in hidden else "None"
    run = in_the_sandbox(_program(sources, tests, hidden), Example(f"_check({candidate})", "None"))
    return run.holds, run.error


def _fails_an_example(program: Program, prompt: str) -> bool:
    """Of those whose meaning needs no model to tell."""
    examples = (one for read in (asserts_in, doctests_in, calls_in) for one in read(prompt))
    runnable = (one for one in examples if not one.sentence and one.needs <= program.known)
    return any(in_the_sandbox(program, one).meets(one) is False for one in runnable)


def _breakdown(verdicts: Sequence[Row]) -> Row:
    failing = [one for one in verdicts if one["fails_its_example"]]
    return {
        "left_out": sum(one["passed"] is None for one in verdicts),
        "failing_examples": len(failing),
        "failing_examples_unreported": sum(one.get("verified") is not False for one in failing),
    } | right_among_verified(verdicts, "passed")


BENCHMARK = Benchmark("code", ("passed", "cannot_run"), read_tasks, grade, _breakdown, passing="passed")
