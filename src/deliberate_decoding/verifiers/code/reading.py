"""What a request asks of its code. Code finds the candidates, and the model says what words mean by them."""

import re
from collections.abc import Iterable
from functools import cached_property

from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.prompts import code as say
from deliberate_decoding.runtime.questions import LINE_END, one_line
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.task import Kind, Task
from deliberate_decoding.verifiers.code import worded
from deliberate_decoding.verifiers.code.examples import (
    LONGEST,
    Example,
    asserts_in,
    doctests_in,
    has_too_many_tests,
)
from deliberate_decoding.verifiers.code.program import Program, given_in
from deliberate_decoding.verifiers.code.running import Run

MOST_CHARACTERS = 100_000
_MOST_QUESTIONS, _NAMING_TOKENS = 8, 16


class Reading:
    """Nothing is read before an answer has code. Examples in earlier turns are left, as out of date."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.runs: dict[object, Run] = {}  # so that a later block does not have earlier ones run again
        self._replies: dict[tuple[str, str], str] = {}
        self._wants_code: float | None = None
        self._has_stopped_asking = False

    @cached_property
    def request(self) -> str:
        return self.task.request[-MOST_CHARACTERS:]

    @cached_property
    def turns(self) -> list[str]:
        return [turn.content for said in self.task.conversation for turn in (said, *said.sequel)]

    @cached_property
    def pasted(self) -> list[str]:
        """The turns that are not the model's own."""
        return [said.content for said in self.task.conversation if said.role != "assistant"]

    @cached_property
    def given(self) -> Program:
        return Program(tuple(one for text in self.turns for one in given_in(text[-MOST_CHARACTERS:])))

    @cached_property
    def tests(self) -> list[Example]:
        return [*asserts_in(self.request), *doctests_in(self.request)]

    @cached_property
    def stated(self) -> list[Example]:
        """The examples that name their function."""
        return [*self.tests, *worded.calls_in(self.request)]

    @property
    def may_miss_examples(self) -> bool:
        return self._has_stopped_asking or self._is_past_a_limit

    @cached_property
    def _is_past_a_limit(self) -> bool:
        text = self.request
        is_too_long = text != self.task.request or any(len(line) > LONGEST for line in text.splitlines())
        return is_too_long or has_too_many_tests(text) or worded.has_too_many_parts(text)

    def examples_for(self, program: Program) -> Work[list[Example]]:
        found = [one for one in self.stated if program.can_be_asked(one.needs)]
        if not found and program.entry:
            found = list(worded.pairs_in(self.request, program.entry))
        found = list({(one.setup, str(one)): one for one in reversed(found)}.values())[::-1]
        meant = yield from self._all_meant([one for one in found if one.sentence])
        return [one for one in found if not one.sentence or one in meant]

    def wants_working_code(self) -> Work[bool]:
        """An explanation may quote or show what is broken on purpose."""
        if self._wants_code is None and self.task.may_ask:
            line = one_line(self.request)
            self._wants_code = yield from if_possible(
                self.task.questions.label(say.WANTS_CODE, line, say.CODE_OR_WORDS)
            )
        return self.task.kind in (None, Kind.CODE) if self._wants_code is None else self._wants_code > 0.5

    def first_needed(self, words: Iterable[str]) -> Work[str | None]:
        """Of some names or values in the request, one that the code must hold."""
        for word in list(dict.fromkeys(words))[:_MOST_QUESTIONS]:
            sentence = one_line(worded.sentence_with(word, self.request))
            if f" {_letters(word)} " in f" {_letters((yield from self._named(say.NEEDED_WORDS, sentence)))} ":
                return word
        return None

    def _all_meant(self, candidates: list[Example]) -> Work[list[Example]]:
        """Pasted data looks like examples too, so the questions end with a round that finds none."""
        calls, meant = dict[tuple[str, str], list[Example]](), list[Example]()
        for one in candidates:
            calls.setdefault((one.sentence, one.call), []).append(one)
        left = list(calls.values())
        while left:
            named = yield from gather(map(self._meant, left[:_MOST_QUESTIONS]))
            meant += filter(None, named)
            left = left[_MOST_QUESTIONS:]
            if left and not any(named):
                self._has_stopped_asking = True
                break
        return meant

    def _meant(self, candidates: list[Example]) -> Work[Example | None]:
        """Of the values near one call, that which the model names. A long one is known by its start."""
        first = candidates[0]
        named = yield from self._named(
            say.WANTED_VALUE, say.SENTENCE_AND.format(one_line(first.sentence), first.call)
        )
        if not named:  # the model cannot be asked
            is_last = _letters(first.sentence).endswith(_letters(first.expected))
            return first if is_last and first in self.stated else None
        said = _letters(named)
        alike = (
            one
            for one in candidates
            if _letters(one.expected).startswith(said) and (said or not _letters(one.expected))
        )
        return min(alike, key=lambda one: len(one.expected), default=None)

    def _named(self, examples: str, line: str) -> Work[str]:
        """A small model is better at naming a thing than at judging it."""
        if (examples, line) not in self._replies and self.task.may_ask:
            messages, prefix = self.task.questions.next_example(examples, line)
            request = Generate(messages, _NAMING_TOKENS, prefix)
            reply = yield from if_possible(self.task.questions.reply(request, LINE_END.search))
            self._replies[examples, line] = reply[0].strip().partition("\n")[0] if reply else ""
        return self._replies.get((examples, line), "")


def _letters(text: str) -> str:
    """The same for any way to quote or space a value."""
    return " ".join(re.findall(r"\w+", text.lower().replace("null", "none")))
