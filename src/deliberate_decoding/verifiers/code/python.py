"""Checks an answer's Python: it parses, defines what was asked for, and passes the request's examples."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.prompts import code as say
from deliberate_decoding.runtime import sandbox
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.questions import shortened
from deliberate_decoding.verifiers.code import syntax, worded
from deliberate_decoding.verifiers.code.blocks import PYTHON, Block
from deliberate_decoding.verifiers.code.examples import Example
from deliberate_decoding.verifiers.code.findings import EXAMPLE, SYNTAX, Finding
from deliberate_decoding.verifiers.code.program import Program, given_in
from deliberate_decoding.verifiers.code.reading import Reading
from deliberate_decoding.verifiers.code.running import run
from deliberate_decoding.verifiers.code.shortcuts import is_hard_coded

_SESSION_MARKS = (">>>", "!", "%", "$ ", "pip ", "Traceback")
_CHARACTERS_AT_EACH_END = 150


def parses(source: str) -> Work[tuple[bool | None, str]]:
    try:
        syntax.parse(source)
    except SyntaxError as error:
        is_a_session = any(line.startswith(_SESSION_MARKS) for line in source.splitlines())
        is_broken = not is_a_session and (yield from aside(partial(_is_unreadable, source)))
        return False if is_broken else None, f"{error.msg}: {(error.text or '').strip()}".rstrip(": ")
    return True, "it parses"


def program_of(reading: Reading, blocks: Sequence[Block]) -> Program:
    """Where it is written twice, a function of the answer's own stands in for one that it only quotes."""
    ordered = sorted(
        (one for one in blocks if one.language == PYTHON),
        key=lambda block: not block.is_copied_from(reading.turns),
    )
    return Program(
        tuple(one for block in ordered for one in syntax.statements_in(block.source)), reading.given.own
    )


def does_what_was_asked(reading: Reading, blocks: Sequence[Block]) -> Work[list[Finding]]:
    program = program_of(reading, blocks)
    if not program.defined:
        return []
    defining = {
        at: names for at, block in enumerate(blocks) if (names := program_of(reading, [block]).defined)
    }
    if name := (yield from _undefined(reading, program)):
        evidence = Evidence(
            SYNTAX, f"defines {name}", f"it defines {', '.join(sorted(program.defined))}", False
        )
        return [Finding(evidence, say.UNDEFINED.format(name), min(defining), may_wait=True)]
    examples = yield from reading.examples_for(program)
    findings = yield from _tried(reading, program, examples)
    if not (findings and (failure := findings[-1]).has_failed):
        return findings
    needs = next(one.needs for one in examples if str(one) == failure.evidence.claimed)
    tested = [at for at, names in defining.items() if names & needs]
    own = [at for at in tested if not blocks[at].is_copied_from(reading.turns)]
    is_the_users = all(blocks[at].is_copied_from(reading.pasted) for at in tested)
    if is_the_users and not (yield from reading.wants_working_code()):
        return []
    # If the user's own code passes them all, the change that was asked for may be what breaks them.
    given = reading.given
    before = (yield from _tried(reading, given, examples)) if program.defined & given.defined else []
    was_right = bool(before) and all(one.evidence.passed for one in before)
    return [
        *findings[:-1],
        replace(failure, block=(own or tested)[-1], may_wait=not own, may_repair=not was_right),
    ]


def _undefined(reading: Reading, program: Program) -> Work[str | None]:
    """A function that the request names, if the code has none of those."""
    begun = [
        one.name
        for one in given_in(reading.request)
        if isinstance(one, syntax.Function) and syntax.is_stub(one)
    ]
    tested = [name for one in reading.tests for name in sorted(_called_in(one) - syntax.BUILTINS)]
    named = [name for one in reading.stated for name in sorted(_called_in(one))]
    named += worded.signatures_in(reading.request)
    if any(map(program.mentions, tested or begun or named)):
        return None
    if missing := [name for name in tested or begun if name not in reading.given.known]:
        return missing[0] if (yield from reading.wants_working_code()) else None
    return (yield from reading.first_needed(name for name in named if name not in reading.given.known))


def _called_in(example: Example) -> set[str]:
    calls = (one for one in ast.walk(syntax.parse(example.call)) if isinstance(one, ast.Call))
    return {one.func.id for one in calls if isinstance(one.func, ast.Name)}


def _tried(reading: Reading, program: Program, examples: Sequence[Example]) -> Work[list[Finding]]:
    """As far as the first that fails or is late, since code that never ends would take its time over each."""
    findings = []
    for example in examples:
        key = (example, *map(ast.dump, program.needed_for(example.needs)))
        result = reading.runs[key] = reading.runs.get(key) or (yield from run(reading.task, program, example))
        passed, found = result.meets(example), shortened(str(result), _CHARACTERS_AT_EACH_END)
        if example.sentence and result.error.startswith("TypeError") and example not in reading.stated:
            continue  # those values were no arguments after all
        if passed and is_hard_coded(program, example):
            passed, found = None, f"{found}, which is written into the code"
        told = say.NOT_RAISED if example.raises else say.GAVE if example.expected else say.NOT_TRUE
        reason = told.format(call=example.call, expected=example.expected, found=found)
        if types := result.types_beside(example):
            reason += say.OTHER_TYPE.format(found=types[0], expected=types[1])
        findings.append(Finding(Evidence(EXAMPLE, str(example), found, passed), reason * (passed is False)))
        if passed is False or result.is_late:
            break
    return findings


def _is_unreadable(source: str) -> bool:
    """The sandbox may know a newer Python than ours. The first line ends the program at once."""
    try:
        sandbox.evaluate(f"1 / 0\n{source}")
    except sandbox.CannotRunError as error:
        return isinstance(error, sandbox.UnreadableError)
    return False
