"""The default strategy: the model writes freely, and reviews step in only where its answer falls short."""

from dataclasses import replace

from deliberate_decoding.core.language import stems
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import in_code
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.strategies import planning, ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.choosing import best_of
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.strategies.ways import Way
from deliberate_decoding.task import Task
from deliberate_decoding.verify.asks import answers_asks, open_asks
from deliberate_decoding.verify.ending import REASONS
from deliberate_decoding.verify.loops import is_restated
from deliberate_decoding.verify.quality import is_good
from deliberate_decoding.verify.rules import follows_unchecked, keeps_as_much_as, keeps_rules

# The first review falls in time for a last paragraph. Told any earlier to be brief, a small model goes on at
# its own pace.
_LANDING_TOKENS = 100
_FEWEST_FOR_AN_ASK = 50
_TRIES_AT_A_LENGTH = 4
# To name an answered ask again does little harm. To add a paragraph on one does more.
_MAY_BE_OPEN, _IS_MISSED = 0.3, 0.6
# In UTF-8 bytes, by which a translation grows about three times at most, whatever its scripts.
_MOST_GROWTH = 4


def deliberate(task: Task, answer: Answer) -> Work[None]:
    effort, own = task.options.effort, ways.within_its_length(task)
    if effort == "low":
        yield from answer.announce()
    else:
        yield from answer.announce((yield from planning.list_asks(task)), "model")
    draft = (yield from _best_whole_draft(task, answer)) if effort == "high" else Draft(task, own, answer)
    # Questions about the text are then read on the cache of the draft that wrote it.
    task = replace(task, messages=own.messages, asks=() if effort == "low" else tuple(answer.plan))

    if (yield from _nears_its_budget(answer, draft)):
        draft = yield from _review_pace(task, answer, draft, own)
    yield from draft.release_all()
    if draft.ending != "length":
        yield from _make_up_length(task, answer, own)
    if draft.ending == "stop" and answer.reviews_left and task.asks and _can_go_on(answer):
        yield from _review_asks(task, answer, own)


def alone_unless_it_grows(task: Task, answer: Answer) -> Work[None]:
    """For what was taken for an edit or a short fact, which is the model's own answer to the bare request.

    One that far outgrows all that it was given is new writing after all, so it is brought to a proper end.
    """
    own = ways.as_asked(task)
    draft = Draft(task, own, answer)
    yield from answer.announce()
    given = sum(len(said.content.encode()) for said in task.messages)
    if (yield from _nears_its_budget(answer, draft)) and len(answer.text.encode()) > _MOST_GROWTH * given:
        yield from draft.finish()  # most end in time, and then need no plan
        if draft.ending != "stop":
            asks = () if task.options.effort == "low" else (yield from planning.list_asks(task))
            draft = yield from _review_pace(replace(task, asks=tuple(asks)), answer, draft, own)
            answer.source = "model" if set(answer.plan) & set(asks) else answer.source
    yield from draft.release_all()


def _best_whole_draft(task: Task, answer: Answer) -> Work[Draft]:
    """Drafts that are made in different ways gain more than samples of one way."""

    def after_thinking() -> Work[Draft | None]:
        way = yield from ways.thinking(task)
        return (yield from Draft(task, way, answer).finish()) if way else None

    own = ways.within_its_length(task)
    others: list[Work[Draft | None]] = [
        Draft(task, way, answer).finish()
        for way in (ways.edited(task, answer.plan), ways.sampled(task, own, 2))
    ]
    others += [after_thinking()] if task.abilities.thinks else []
    made = yield from gather([Draft(task, own, answer).finish(), *map(if_possible, others)])
    drafts = list(filter(None, made))
    verifiers = [is_good, follows_unchecked, keeps_as_much_as(drafts[0].candidate.text)]
    return (yield from best_of(task, answer, drafts, verifiers))


def _nears_its_budget(answer: Answer, draft: Draft) -> Work[bool]:
    """Stream the draft up to where its pace is reviewed. False if it ends first, or cannot be reviewed."""
    if not answer.reviews_left or (yield from draft.release(room=_LANDING_TOKENS)):
        return False
    return _can_go_on(answer)


def _can_go_on(answer: Answer) -> bool:
    """Whether a further paragraph could follow the text so far."""
    return bool(answer.text) and not (answer.closed or in_code(answer.text))


def _review_pace(task: Task, answer: Answer, draft: Draft, own: Way) -> Work[Draft]:
    """Hold the asks that are left against the tokens that are left.

    The draft runs on unseen, beside an ending that goes straight to those asks. It stands if it fits.
    """
    left: list[str] = []

    def write_ending() -> Work[Draft | None]:
        left.extend((yield from _open_asks(task, answer, _MAY_BE_OPEN)) or task.asks[-1:])
        way = ways.ending(task, own, answer.text, _in_known_words(task, answer, left))
        return (yield from _rival(task, answer, way))

    if task.options.effort == "low":  # one draft at a time
        yield from draft.finish()
    works: list[Work[Draft | None]] = [draft.finish(), write_ending()]
    ended = yield from gather(works, enough=lambda _: draft.fits)
    if draft.fits:
        yield from answer.review("ok")
        return draft
    best = yield from best_of(task, answer, list(filter(None, reversed(ended))), [answers_asks])
    fault = REASONS.get(draft.ending or "length", "the draft is longer than was asked")
    if best is draft:
        yield from answer.review("end", f"{fault}, and no better ending was found")
    else:
        done = [ask for ask in task.asks or answer.plan if ask not in left]
        yield from answer.review("revise", f"{fault}, so a last paragraph takes what is left", done + left)
    return best


def _review_asks(task: Task, answer: Answer, own: Way) -> Work[None]:
    """The model has ended. If it missed an ask and there is room, it is asked for that alone."""
    has_room = answer.tokens_left >= _FEWEST_FOR_AN_ASK
    doubted = (yield from _open_asks(task, answer, _IS_MISSED)) if has_room else []
    # A model that finds nothing answered is no judge of it.
    if len(doubted) < len(task.asks) and (missed := _in_known_words(task, answer, doubted)):
        more = yield from _rival(task, answer, ways.completing(task, own, answer.text, missed))
        if more and more.ending == "stop" and not (yield from keeps_rules(task, more.candidate)).findings:
            done = [ask for ask in answer.plan if ask not in missed]
            yield from answer.review("revise", f"it missed: {'; '.join(missed)}", done + missed)
            yield from more.release()
            return
    yield from answer.review("ok")


def _make_up_length(task: Task, answer: Answer, own: Way) -> Work[None]:
    length = task.rules.steered_length
    for attempt in range(_TRIES_AT_A_LENGTH):
        if not (length and length.is_owed_more(answer.text) and answer.room and _can_go_on(answer)):
            return
        words = round(length.bounds.aim) - length.unit.count(answer.text)
        way = ways.lengthening(task, ways.sampled(task, own, attempt) if attempt else own, answer.text, words)
        more = yield from if_possible(Draft(task, way, answer).finish())
        if more and not is_restated(more.text, answer.text):
            answer.note(f"went on, to keep the rule: {length.text}")
            yield from more.release_all()


def _open_asks(task: Task, answer: Answer, least_doubt: float) -> Work[list[str]]:
    doubts = yield from open_asks(task, answer.text)
    answer.answered = {ask: 1 - doubt for ask, doubt in doubts.items()}
    return [ask for ask, doubt in doubts.items() if doubt >= least_doubt]


def _in_known_words(task: Task, answer: Answer, asks: list[str]) -> list[str]:
    """A plan can garble a word or invent an ask, so a direction brings in no word of the plan's own."""
    known = stems(f"{task.request}\n{answer.text}")
    return [ask for ask in asks if stems(ask) <= known]


def _rival(task: Task, answer: Answer, way: Way) -> Work[Draft | None]:
    """One more paragraph. None if it adds nothing new, or cannot be had."""
    if not (draft := (yield from if_possible(Draft(task, way, answer).finish()))):
        return None
    if draft.ending != "loop" and not draft.fits:
        draft.end_with_first_paragraph()
    return None if is_restated(draft.text, answer.text) else draft
