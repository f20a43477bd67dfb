"""What stated rules put around an answer: quotes, the request, a title, a postscript and a last phrase."""

from dataclasses import replace

from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements import shapes
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.strategies.layout import Layout, Start
from deliberate_decoding.strategies.span import Span, tokens_at_most
from deliberate_decoding.strategies.ways import Way
from deliberate_decoding.task import Task

FRAMING = (
    shapes.RepeatsRequest,
    shapes.Title,
    shapes.Opening,
    shapes.Postscript,
    shapes.Closing,
    shapes.Quoted,
)
_TITLE_TOKENS = 24
_POSTSCRIPT_TOKENS = 40


class Frame:
    """It puts nothing around the reply of a model whose turn cannot be continued."""

    def __init__(self, task: Task, answer: Answer, layout: Layout, way: Way) -> None:
        self._task, self._answer, self._layout, self._way = task, answer, layout, way
        self._find = layout.rules.find
        self._quote = '"' if self._find(shapes.Quoted) else ""
        closing = self._find(shapes.Closing)
        self._last_phrase = layout.aside + layout.spelled(closing.phrase) if closing else ""

    def open(self) -> Work[Start]:
        """Write what stands before the first part, and say how that starts. Room is kept for the end."""
        answer, layout = self._answer, self._layout
        postscript = _POSTSCRIPT_TOKENS if self._find(shapes.Postscript) else 0
        answer.kept_back = min(postscript + tokens_at_most(self._last_phrase + self._quote), answer.room // 2)
        if repeated := self._find(shapes.RepeatsRequest):
            yield from self._put_first(repeated.request)
        opening = self._find(shapes.Opening)
        if (title := self._find(shapes.Title)) and not (opening and opening.paragraph == 1):
            yield from self._write_title(*title.marks)
        if layout.name == "bullets" and not answer.text:
            yield from self._put(self._quote)  # a bullet is one only at the start of its line
        gap, lead = layout.start_of(0)
        lead = lead if answer.text else self._quote + lead
        return Start(gap, lead if self._may_dictate(lead) else "")

    def close(self) -> Work[None]:
        answer, layout = self._answer, self._layout
        answer.kept_back = 0
        if not answer.text:
            return
        postscript = self._find(shapes.Postscript)
        if postscript and not postscript.is_met(answer.text) and self._may_dictate(postscript.marker):
            lead = layout.spelled(postscript.marker)
            way = ways.directed(
                self._task, self._way, answer.text, "A one-sentence postscript", layout.aside, lead
            )
            way = replace(way, ends_at=lambda text: text.index("\n") if "\n" in text else None)
            answer.closed = answer.stopped
            yield from Draft(self._task, way, answer, _POSTSCRIPT_TOKENS).release()
        closing = self._find(shapes.Closing)
        if closing and not closing.is_met(answer.text):
            yield from self._put(self._last_phrase)
        if not answer.text.endswith(self._quote):
            yield from self._put(self._quote)

    def _may_dictate(self, text: str) -> bool:
        return tokens_at_most(text) <= self._answer.room and self._task.rules.allow(text)

    def _put(self, text: str) -> Work[None]:
        if text and not self._answer.stopped and self._may_dictate(text):
            yield from self._answer.add(Span.of(text))
            self._answer.note(f"added what a rule demands: {text.strip()}")

    def _put_first(self, text: str) -> Work[None]:
        before = self._layout.aside if self._answer.text else self._quote
        yield from self._put(before + self._layout.spelled(text))

    def _write_title(self, opening: str, closing: str) -> Work[None]:
        way, ends = (
            ways.directed(self._task, self._way, self._answer.text, "A short title"),
            (closing[0], "\n"),
        )
        request = self._task.writing(way.messages, _TITLE_TOKENS, way.sampling, way.prefix + opening)
        text, _ = yield from self._task.questions.reply(
            request, lambda text: any(end in text for end in ends)
        )
        if title := text.partition(ends[0])[0].partition(ends[1])[0].strip():
            yield from self._put_first(opening + title + closing)
