"""The model's own turn decides: its calls are checked, and an answer in words is deliberated."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Event, Finished, Text
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result, Revision, Usage
from deliberate_decoding.core.tools import ToolCall, after_thought
from deliberate_decoding.deliberation.guarding.rewriting import APOLOGISED
from deliberate_decoding.deliberation.guarding.withholding import screened, within_the_rules
from deliberate_decoding.deliberation.tools import breaches
from deliberate_decoding.deliberation.tools.mending import new_call_id, valid_calls
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.deliberation.tools.relevance import without_idle_tools, without_tools
from deliberate_decoding.deliberation.tools.warrant import Warrant, warrants_for
from deliberate_decoding.prompts.tools import ASK_FOR_IT
from deliberate_decoding.runtime.works import filtered, gather, if_possible, metered
from deliberate_decoding.verifiers.policy.guard import Guard

# Most calls come at once, or after a sentence. Past this many tokens of text, deliberation begins.
_USUAL_PREAMBLE = 48
# The model's own turn runs on beside it for this long, so that a late call is not lost.
_LONGEST_PREAMBLE = 1200

Deliberate = Callable[[Messages, str | None], Work[Result]]  # with the facts for the turn
Guards = Work[list[Guard]]
Turn = tuple[Result, tuple[ToolCall, ...]]


@dataclass(frozen=True)
class Called(Finished):
    """The end of a turn that calls tools. Its answer is what the model said before them."""

    calls: tuple[ToolCall, ...] = ()


def tool_turn(own: OwnTurn, deliberate: Deliberate, guards: Guards) -> Work[Result]:
    (result, calls), usage = yield from metered(_take(own, deliberate, guards))
    seen = (
        usage.completion_tokens if calls else result.usage.completion_tokens - result.usage.reasoning_tokens
    )
    # What a server hides of its reasoning was written too.
    usage += Usage(completion_tokens=usage.reasoning_tokens, reasoning_tokens=usage.completion_tokens - seen)
    result = replace(result, seconds=own.clock.seconds, usage=usage)
    yield Called(result, calls) if calls else Finished(result)
    return result


def _take(own: OwnTurn, deliberate: Deliberate, posting: Guards) -> Work[Turn]:
    guards = yield from posting
    own = breaches.unseeing(own, guards)

    def deliberation() -> Work[Result]:
        messages = yield from without_idle_tools(own.questions, own.messages, own.tools)
        return (yield from deliberate(messages, own.options.context))

    watch = _Watch(own)
    yield from own.read(_USUAL_PREAMBLE)
    if not own.calling:
        works = [own.read(_LONGEST_PREAMBLE), watch.follow(deliberation())]
        yield from gather(works, lambda _: own.calling and own.ended)
    if own.calling:
        result, calls = yield from _calls_or_words(own, deliberate, guards, watch.shown)
        return screened(result, guards), calls
    if watch.result:
        return watch.result, ()
    # A deliberation that broke off has given no answer, so a stream goes on with the model's own.
    [words] = yield from within_the_rules([own.words], own.messages, guards)
    if not (answer := words if words and not own.options.rules.constraint else watch.shown):
        raise EmptyReplyError("the model's reply was empty")
    if rest := answer.removeprefix(watch.shown) if answer.startswith(watch.shown) else f"\n\n{answer}":
        yield Text(rest)
    return _result(own, answer, cut_off=own.written.finish == "length" or not own.ended), ()


def _calls_or_words(own: OwnTurn, deliberate: Deliberate, guards: list[Guard], shown: str) -> Work[Turn]:
    """A call without warrant goes out only if the client demands one, or the model has no words instead.

    One that breaks an operator's rule never does.
    """
    warrants, held_back, cut_off = yield from _mended_calls(own, guards)
    if not warrants:  # the cap left no call whole
        [words] = yield from within_the_rules([own.words], own.messages, guards)
        yield from _unshown(words, shown)
        return _result(own, words, cut_off=True), ()
    allowed, is_demanded = [one for one in warrants if not one.breaks], own.tools.choice == "required"
    sound = [one for one in allowed if one.holds or is_demanded]
    held_back += [one for one in warrants if one not in sound]
    acts = [Revision(0, one.objection, []) for one in held_back]
    if not (sound or is_demanded):
        if shown:
            yield Text("\n\n")
        watch = _Watch(own, is_final=True)
        yield from watch.follow(
            deliberate(without_tools(own.questions, own.messages), _context(own, warrants))
        )
        if result := watch.result or (watch.shown and _result(own, watch.shown, cut_off=False)):
            return replace(result, revisions=[*acts, *result.revisions]), ()
        sound, acts = allowed, [Revision(0, one.objection, []) for one in held_back if one.breaks]
    if not sound:
        yield Text(sorry := breaches.apology(own, guards))
        return replace(_result(own, sorry, cut_off=False), revisions=[*acts, Revision(0, APOLOGISED, [])]), ()
    first = warrants[0].call  # it carries what a server wants back, also if it is held back itself
    words, thought = yield from within_the_rules([own.words, first.thought], own.messages, guards)
    yield from _unshown(words, shown)
    result = replace(
        _result(own, words, cut_off=cut_off),
        revisions=acts,
        evidence=[evidence for one in sound for evidence in one.evidence],
        verified=None if all(one.holds for one in sound) else False,
    )
    call, *others = (one.call for one in sound)
    return result, after_thought(thought, [replace(call, extra={**first.extra, **call.extra}), *others])


def _unshown(words: str, shown: str) -> Work[None]:
    if words.startswith(shown) and words != shown:
        yield Text(words.removeprefix(shown))


def _mended_calls(turn: OwnTurn, guards: list[Guard]) -> Work[tuple[list[Warrant], list[Warrant], bool]]:
    """The calls, the faulty ones that they were written in place of, and whether the cap cut them short."""
    warrants, cut_off = yield from _checked_calls(turn, guards)
    faulty: list[Warrant] = []

    def retry(
        anew: OwnTurn, at_fault: list[Warrant], is_mended: Callable[[list[Warrant]], bool]
    ) -> Work[None]:
        nonlocal turn, warrants, cut_off
        again = yield from if_possible(_checked_calls(anew, guards))
        if again and is_mended(again[0]):
            faulty.extend(at_fault)
            turn, (warrants, cut_off) = anew, again

    if spare := [(one.call.name, key) for one in warrants if not one.lacks for key in one.spare]:
        yield from retry(turn.without(spare), [one for one in warrants if one.spare], bool)
    if barred := [one for one in warrants if one.breaks]:
        broken = [guard for one in barred for guard in one.breaks]
        yield from retry(breaches.reminded(turn, guards, broken), barred, breaches.is_mended)
    return warrants, faulty, cut_off


def _checked_calls(turn: OwnTurn, guards: list[Guard]) -> Work[tuple[list[Warrant], bool]]:
    """And whether the cap cut them short."""
    yield from turn.read(_LONGEST_PREAMBLE)
    calls = [replace(call, id=call.id or new_call_id()) for call in turn.written.calls]
    cut_off = turn.written.finish == "length"
    if turn.calling and turn.habits:
        calls, cut_off = yield from valid_calls(turn, turn.habits.form)
    warrants = yield from warrants_for(turn, calls)
    return (yield from gather(breaches.with_breaches(turn, one, guards) for one in warrants)), cut_off


def _context(own: OwnTurn, warrants: list[Warrant]) -> str | None:
    """It goes among the turn's facts, from which no rule is read."""
    lacks = " and ".join(dict.fromkeys(lack for one in warrants for lack in one.lacks))
    return " ".join(filter(None, (own.options.context, lacks and ASK_FOR_IT.format(lacks)))) or None


def _result(own: OwnTurn, answer: str, *, cut_off: bool) -> Result:
    usage = replace(own.written.usage, reasoning_tokens=0)
    return Result(answer, finish_reason="length" if cut_off else "stop", usage=usage)


@dataclass
class _Watch:
    """Passes a deliberation on, but for its end. It is given up once either text shows a call."""

    own: OwnTurn
    is_final: bool = False  # the model's own calls have been held back
    shown: str = ""
    result: Result | None = None

    def follow(self, deliberation: Work[Result]) -> Work[None]:
        with suppress(EmptyReplyError, _GivenUpError):
            self.result = yield from filtered(deliberation, self._is_passed_on)

    def _is_passed_on(self, event: Event) -> bool:
        shown = self.shown + (event.text if isinstance(event, Text) else "")
        if (self.own.calling and not self.is_final) or self.own.call_start(shown) is not None:
            raise _GivenUpError
        self.shown = shown
        return not isinstance(event, Finished)


class _GivenUpError(Exception):
    pass
