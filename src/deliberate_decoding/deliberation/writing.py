"""Adds one reply of the model to a draft. Code may end its text at a boundary, and never edits it."""

import math
from dataclasses import replace

from deliberate_decoding.core import sentences
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.span import Span
from deliberate_decoding.deliberation.reply import LONGEST_WAIT, Reply
from deliberate_decoding.draft import Draft, Watcher, Way
from deliberate_decoding.runtime.works import meanwhile
from deliberate_decoding.verifiers.ending import REASONS

_CLOSING_FENCE = Span.of("\n```", 3)
_RAN_ON = "ended at a boundary, since the model ran on past what was wanted"


def write(draft: Draft, way: Way) -> Work[Draft]:
    draft = (yield from draft.add(Span.of(way.opening))) if way.opening else draft
    reply, paragraph = Reply(draft, way), None
    draft = _begun(replace(draft, way=way))
    draft = draft.noting(way.act) if way.act else draft
    is_eager = _may_begin_at_once(draft, way)
    while not draft.is_closed:
        piece = reply.next_piece(draft.prose.seam)
        is_eager = is_eager and not piece
        piece = piece or (reply.next_words(draft.prose.seam) if is_eager else None)
        if piece and (reply.ending == "stop" or _can_close_after(draft, way, piece)):
            if way.is_paragraph and not paragraph and _starts_a_paragraph(draft, piece):
                paragraph = replace(draft, ending="stop").noting(_RAN_ON)
            draft = yield from _given(draft, reply, len(piece.text))
        elif reply.ending:
            break
        elif halter := (yield from meanwhile(_halter_of(draft))):
            if halter.pauses:
                return replace(draft, ending="stop", is_paused=True)
            reply.ending, reply.ran_out = "length", True
        else:
            yield from reply.read(draft.prose.seam)
    draft = yield from _ended(draft, way, reply, len(draft.prose.text) if is_eager else draft.began)
    return paragraph if paragraph and draft.ending in ("length", "ceiling") else draft


def joined(draft: Draft, part: Span, gap: str = "\n\n") -> Work[Draft]:
    """With a part that was written apart, as far as the budget and the rules have room for it."""
    draft, part = _begun(draft), Span.of(gap * bool(draft.text and part.text), 0) + part
    while part.text and not draft.is_closed:
        length = len(sentences.next_piece(draft.prose.seam, part.text) or part.text)
        if part[:length].tokens > draft.room:
            return replace(draft, ending="length", ran_out=True)
        draft, part = (yield from _with_piece(draft, part[:length])), part[length:]
    return replace(draft, ending=draft.ending or "stop")


def _may_begin_at_once(draft: Draft, way: Way) -> bool:
    """No ending takes back the first sentence. Unless a verifier might, it goes out word by word."""
    is_first = not (draft.text or draft.muted or draft.holds or way.lead or draft.task.rules.requirements)
    return is_first and not any(watcher.needs_whole_sentences(draft) for watcher in draft.watchers)


def _begun(draft: Draft) -> Draft:
    draft = replace(draft, began=len(draft.prose.text), ending=None, ran_out=False, ran_on=False)
    return replace(draft, is_paused=False).held_for(Span())


def _halter_of(draft: Draft) -> Work[Watcher | None]:
    for watcher in draft.watchers:
        if (yield from watcher.halts(draft)):
            return watcher
    return None


def _can_close_after(draft: Draft, way: Way, piece: Span) -> bool:
    has_room = not way.kept_back or draft.room - way.kept_back - piece.tokens >= _CLOSING_FENCE.tokens
    return has_room or not sentences.in_code(draft.prose.seam + piece.text)


def _starts_a_paragraph(draft: Draft, piece: Span) -> bool:
    has_text = len(draft.prose.text) > draft.began
    return has_text and piece.text.startswith("\n\n") and not sentences.in_code(draft.prose.seam)


def _given(draft: Draft, reply: Reply, length: int) -> Work[Draft]:
    if draft.is_closed or not (piece := reply.take(length, draft.prose.seam)):
        return draft
    return (yield from _with_piece(draft, piece))


def _with_piece(draft: Draft, piece: Span) -> Work[Draft]:
    rule = draft.task.rules.passed_by(draft.prose.text, piece.text, draft.prose.words)
    # A rough length is not worth the end of a plan.
    cuts = rule and (rule.steered or draft.task.cuts) and not (rule.bounds.is_rough and draft.plan.leads)
    if rule and cuts and draft.prose.text:
        return replace(draft, ending="ceiling").noting(f"ended at a boundary, to keep the rule: {rule.text}")
    return (yield from draft.add(piece))


def _ended(draft: Draft, way: Way, reply: Reply, began: int) -> Work[Draft]:
    """A reply with no end of its own is left at its last whole sentence, if it has one after `began`."""
    if way.lead.endswith("\n") and reply.pending.text.strip() == way.lead.strip():  # a heading over nothing
        reply.pending = Span()
    rest = reply.pending.text
    if reply.ending == "stop" or (
        reply.ending == "length" and sentences.looks_finished(draft.prose.seam + rest)
    ):
        draft = yield from _given(draft, reply, len(rest))
    elif reply.ending == "length":
        draft = yield from _given(draft, reply, len(sentences.loose_piece(rest, at_any_word=False)))
    if way.pauses and reply.ending == "stop" and not draft.is_closed:
        return replace(draft, ending="stop", is_paused=True)
    if draft.is_closed or reply.ending in (None, "stop"):
        draft = replace(draft, ending=draft.ending or "stop", ran_on=reply.ran_on and not draft.is_closed)
        return draft.noting(_RAN_ON) if draft.ran_on else draft
    given = len(draft.prose.text) - began
    if not given or len(reply.pending.text) > max(given, LONGEST_WAIT / 2):  # too much to lose
        draft = yield from _given(draft, reply, len(reply.pending.text))
    is_part = way.share < math.inf and draft.task.clock.used < 1  # its limit is not the answer's
    draft = replace(draft, ending=draft.ending or reply.ending, ran_out=reply.ran_out and not is_part)
    why = "a part is full" if is_part and reply.ending == "length" else REASONS[reply.ending]
    draft = draft.noting(f"ended at a boundary, since {why}")
    # Code that was cut off must not look whole, so its block is closed only for the sake of what follows.
    is_followed = way.kept_back and draft.room - way.kept_back >= _CLOSING_FENCE.tokens
    if is_followed and sentences.in_code(draft.prose.seam):
        draft = (yield from draft.add(_CLOSING_FENCE)).noting("closed the block of code")
    return draft
