"""What stated rules put around an answer: quotes, the request, a title, a postscript and a last phrase."""

from dataclasses import replace

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.span import Span, tokens_at_most
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts.writing import POSTSCRIPT, TITLE
from deliberate_decoding.requirements.shapes import (
    Closing,
    Opening,
    Postscript,
    Quoted,
    RepeatsRequest,
    Title,
)

FRAMING = (RepeatsRequest, Title, Opening, Postscript, Closing, Quoted)
_TITLE_TOKENS, _POSTSCRIPT_TOKENS = 24, 40


def opened(draft: Draft, layout: Layout, way: Way) -> Work[tuple[Draft, Start]]:
    """With what stands before the first part, and how that starts."""
    opening = layout.rules.find(Opening)
    if repeated := layout.rules.find(RepeatsRequest):
        draft = yield from _with_line(draft, layout, repeated.request)
    if (title := layout.rules.find(Title)) and not (opening and opening.paragraph == 1):
        draft = yield from _with_line(draft, layout, (yield from _title(draft, way, *title.marks)))
    if layout.name == "bullets" and not draft.text:
        draft = yield from _put(draft, _quote(layout))  # a bullet is one only at the start of its line
    gap, lead = layout.start_of(0)
    lead = lead if draft.text else _quote(layout) + lead
    return draft, Start(gap, lead if _may_dictate(draft, lead) else "")


def room_for_end(draft: Draft, layout: Layout) -> int:
    postscript = _POSTSCRIPT_TOKENS if layout.rules.find(Postscript) else 0
    return min(
        postscript + tokens_at_most(_last_phrase(layout) + _quote(layout)), draft.task.budget.limit // 2
    )


def closed(draft: Draft, layout: Layout, way: Way) -> Work[Draft]:
    if not draft.text:
        return draft
    postscript, closing = layout.rules.find(Postscript), layout.rules.find(Closing)
    if postscript and not postscript.is_met(draft.text) and _may_dictate(draft, postscript.marker):
        way = ways.directed(
            draft.task, way, draft.text, POSTSCRIPT, layout.aside, layout.spelled(postscript.marker)
        )
        way = replace(
            way, ends_at=lambda text: text.index("\n") if "\n" in text else None, share=_POSTSCRIPT_TOKENS
        )
        draft = replace(draft, prose=(yield from write(draft, way)).prose)
    if closing and not closing.is_met(draft.text):
        draft = yield from _put(draft, _last_phrase(layout))
    return draft if draft.text.endswith(_quote(layout)) else (yield from _put(draft, _quote(layout)))


def _quote(layout: Layout) -> str:
    return '"' if layout.rules.find(Quoted) else ""


def _last_phrase(layout: Layout) -> str:
    closing = layout.rules.find(Closing)
    return layout.aside + layout.spelled(closing.phrase) if closing else ""


def _may_dictate(draft: Draft, text: str) -> bool:
    return tokens_at_most(text) <= draft.room and not draft.prose.stopped and draft.task.rules.allow(text)


def _put(draft: Draft, text: str) -> Work[Draft]:
    if not (text and _may_dictate(draft, text)):
        return draft
    return (yield from draft.add(Span.of(text))).noting(f"added what a rule demands: {text.strip()}")


def _with_line(draft: Draft, layout: Layout, text: str) -> Work[Draft]:
    before = layout.aside if draft.text else _quote(layout)
    return _put(draft, text and before + layout.spelled(text))


def _title(draft: Draft, way: Way, opening: str, closing: str) -> Work[str]:
    task, ends = draft.task, (closing[0], "\n")
    way = ways.directed(task, way, draft.text, TITLE)
    request = task.writing(way.messages, _TITLE_TOKENS, way.sampling, way.prefix + opening)
    text, _ = yield from task.questions.reply(request, lambda text: any(end in text for end in ends))
    title = text.partition(ends[0])[0].partition(ends[1])[0].strip()
    return title and opening + title + closing
