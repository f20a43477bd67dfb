"""Works through a plan: a point is written, the budget is shared out again, and reviews change the rest."""

import math

from deliberate_decoding.core.events import Reviewed
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.results import FinishReason, Revision
from deliberate_decoding.decoding import seams, wording
from deliberate_decoding.decoding.budget import Budget
from deliberate_decoding.decoding.draft import Draft
from deliberate_decoding.decoding.frame import Frame
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.layout import Layout, Start
from deliberate_decoding.decoding.pacing import Pacing
from deliberate_decoding.decoding.planning import Plan
from deliberate_decoding.decoding.review import Review, doubted_criteria, review_positions, with_open_asks
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.decoding.writer import Ending, Writer
from deliberate_decoding.requirements.base import Criterion

_SHORTEST_STEP = 15
_MOST_IDLE_STEPS = 6
_FINAL = (Ending.FULL, Ending.CEILING)
# A model reasons best in its own manner, so it is hurried only with fewer tokens than this.
_ROOM_FOR_A_SOLUTION = 350
# Told a length, a model turns a list into paragraphs and fills them up.
_ROOM_FOR_A_FORM = 600


class Composer:
    def __init__(self, turn: Turn, draft: Draft, plan: Plan, budget: Budget) -> None:
        self.points = list(plan.points)
        self.revisions: list[Revision] = []
        self._turn, self._draft, self._budget, self._kind = turn, draft, budget, plan.kind
        self._done = 0
        self._rounds_left = turn.options.num_rounds
        self._reviews = review_positions(len(self.points), self._rounds_left)
        divided = len(self.points) == budget.parts and plan.kind not in (Kind.CODE, Kind.PROBLEM)
        self._layout = Layout(turn.rules, turn.request, divided=divided)
        self._pacing = Pacing(turn, draft, budget, plan.kind)
        # Prose is led point by point, and so is a form whose parts or length a model would not keep to.
        # Anything else is cued when the plan changes, and not otherwise.
        long_form = plan.kind is Kind.FORM and budget.is_long and turn.abilities.continues
        self._paced = plan.kind is Kind.PROSE or divided or long_form
        # Broken up by cues, a list loses its thread and repeats its items.
        self._unplanned_list = self._layout.name == "bullets" and plan.source == "template"
        self._replanned = False
        self._doubted: list[Criterion] = []
        self._writer = Writer(turn, draft, plan.kind, self._layout, self._instructed(), self._limit())

    def _instructed(self) -> Messages:
        if self._turn.options.speaker and self._kind is Kind.BRIEF:  # the card sets length and language
            return self._turn.messages
        if self._unplanned_list or (self._kind is Kind.PROBLEM and self._limit() >= _ROOM_FOR_A_SOLUTION):
            return self._turn.messages
        is_form = self._kind is Kind.FORM
        unhurried = self._paced or (is_form and self._limit() >= _ROOM_FOR_A_FORM)
        most_words = None if unhurried else self._pacing.most_words()
        # Shown the outline of a form, a model remarks on it. One that is led has its cues.
        outline = [] if is_form and (self._paced or len(self.points) == 1) else self.points
        note = wording.how_to_write(self._kind, outline, most_words, self._turn.language)
        return with_note(self._turn.messages, note)

    def _limit(self) -> int:
        return self._pacing.limit(len(self.points))

    def compose(self) -> Work[FinishReason]:
        if not (self._turn.rules.stated and self._turn.abilities.continues):
            return (yield from self._write_points(Start()))
        frame = Frame(self._turn, self._draft, self._writer, self._layout)
        self._writer.kept_back = min(frame.tokens_to_close, self._writer.limit // 2)
        finish = yield from self._write_points((yield from frame.open()))
        self._writer.kept_back = 0
        yield from frame.close()
        return finish

    def _write_points(self, first: Start) -> Work[FinishReason]:
        ending = Ending.SHARE
        if not self._paced:
            self._writer.begin_part(last=True)
            self._writer.direct([], first)
        while self._done < len(self.points) and ending not in _FINAL:
            before = self._draft.tokens
            start = self._layout.start_of(self._done) if self._done else first
            ending = yield from (self._lead_point(start) if self._paced else self._follow_point())
            self._done += 1
            if not self._paced:  # an unled model has gone through a point with each step
                self._done = max(self._done, min(len(self._draft.steps), len(self.points) - 1))
            if ending is Ending.FULL and self._paced and self._is_last_written(before):
                ending = Ending.SHARE  # only a further sentence did not fit
            elif ending is Ending.MODEL and not self._paced:
                if self._done < len(self.points) - 1:  # to end is to take the last step
                    yield from self._change([], wording.COMPLETE)
                break
            elif ending not in _FINAL:
                yield from self._between_points()
        return (yield from self._close(ending))

    def _is_last_written(self, before: float) -> bool:
        draft = self._draft
        return self._done == len(self.points) and draft.tokens > before and seams.looks_finished(draft.text)

    def _close(self, ending: Ending) -> Work[FinishReason]:
        draft, writer = self._draft, self._writer
        cut_short = ending is Ending.FULL and not draft.stopped
        at_seam = seams.in_code(draft.text) or seams.looks_finished(draft.text) or seams.in_list(draft.text)
        if cut_short and not at_seam:
            yield from writer.release_fragment(whole=True)
        yield from writer.close_code()
        return "length" if cut_short else "stop"

    def _lead_point(self, start: Start) -> Work[Ending]:
        """Write a point to its share of the budget, in as many steps as that takes."""
        draft, writer, sentence = self._draft, self._writer, self._turn.language.tokens_per_sentence
        remaining = len(self.points) - self._done
        share = self._pacing.share(remaining, writer.tokens_left, len(wording.asks_in(self.points[-1])))
        began, goal = draft.tokens, draft.tokens + share
        reserve = sentence * (remaining - 1 if self._layout.parts else min(remaining, 2))
        writer.begin_part(last=remaining == 1)
        retried = False
        while True:
            before = draft.tokens
            aim = min(goal, before + self._pacing.full_step)
            said = [self._direction(aim - before, resumed=before > began), *self._reminders()]
            said += [wording.SAY_SOMETHING_NEW] * retried
            writer.direct(list(filter(None, said)), None if before > began else start)
            ending = yield from self._write_through(aim, reserve)
            if ending is Ending.CEILING:
                return ending
            if draft.tokens == before and not retried and not draft.stopped and self._turn.time_used < 1:
                retried, goal = True, goal if ending is Ending.MODEL else before
                continue
            wants_more = bool(self._budget.words) and goal - draft.tokens > 2 * sentence
            if remaining == 1 and (length := self._turn.rules.count("words")) and length.missing(draft.text):
                wants_more, goal = True, max(goal, draft.tokens + self._pacing.share(1, writer.tokens_left))
            if (
                ending is Ending.FULL
                or draft.tokens == before
                or not wants_more
                or writer.tokens_left < reserve
            ):
                return ending

    def _direction(self, tokens: float, *, resumed: bool) -> str:
        language, point, number = self._turn.language, self.points[self._done], self._done + 1
        in_words = wording.in_words(round(tokens / language.tokens_per_word)) if self._budget.words else ""
        if self._unplanned_list and not in_words:
            return ""
        if self._kind is not Kind.PROSE and not resumed:
            return wording.part_of_form(point, in_words, number, len(self.points))
        sentences = round(tokens / language.tokens_per_sentence)
        length = in_words if in_words and not sentences else wording.in_sentences(max(1, sentences))
        return wording.direction(
            point, length, first=number == 1, last=number == len(self.points), resumed=resumed
        )

    def _reminders(self) -> list[str]:
        owed = [rule.reminder(self._draft.text) for rule in self._turn.rules.stated]
        return [*filter(None, owed), *(criterion.instruction for criterion in self._doubted)]

    def _follow_point(self) -> Work[Ending]:
        """Let the model write on to the end of a paragraph, or of its answer if this point is the last."""
        draft, writer = self._draft, self._writer
        if self._replanned:
            self._replanned = False
            writer.direct([wording.next_part(self.points[self._done :])])
        last = self._done == len(self.points) - 1
        reserve = (2 if self._kind is Kind.PROBLEM else 1) * self._turn.language.tokens_per_sentence
        goal = math.inf if last else draft.tokens + _SHORTEST_STEP
        ending = yield from self._write_through(goal, reserve if writer.tokens_left > 2 * reserve else 0)
        if ending is not Ending.SHARE or writer.tokens_left >= reserve:
            return ending
        if self._kind is not Kind.PROBLEM:
            return Ending.FULL if self._kind is Kind.FORM else Ending.MODEL
        writer.direct([wording.WRAP_UP])
        ending = yield from self._write_through(math.inf, math.inf)
        return Ending.MODEL if ending is Ending.SHARE else ending

    def _write_through(self, goal: float, reserve: float) -> Work[Ending]:
        """Steps, until one ends at a seam."""
        idle = 0
        while idle < _MOST_IDLE_STEPS:
            before = self._draft.tokens
            ending = yield from self._writer.write_step(goal, reserve)
            if ending is not Ending.REJECTED:
                self._draft.end_step()
            if ending not in (Ending.PAUSED, Ending.REJECTED):
                return ending
            if ending is Ending.PAUSED and self._paced and self._can_leave(goal):
                return Ending.SHARE
            idle = idle + 1 if self._draft.tokens == before else 0
        return Ending.MODEL

    def _can_leave(self, goal: float) -> bool:
        """Whether to drop the half-written sentence, which is cheaper than a step for it alone."""
        draft = self._draft
        near = draft.tokens + 1.5 * self._turn.language.tokens_per_sentence >= goal
        return near and seams.looks_finished(draft.text) and not seams.in_list(draft.text)

    def _between_points(self) -> Work[None]:
        turn, writer = self._turn, self._writer
        if self._done >= len(self.points):
            return
        sentence = turn.language.tokens_per_sentence
        crowded = writer.tokens_left < min(2.5 * sentence, writer.limit / 4)
        if self._paced and crowded and not self._layout.parts:
            yield from self._change(self.points[-1:], wording.CROWDED)
        elif self._reviews and (writer.findings or self._done >= self._reviews[0]) and self._draft.text:
            del self._reviews[0]
            self._rounds_left -= 1
            if turn.tokens_in_time > 4 * sentence:
                yield from self._review()

    def _review(self) -> Work[None]:
        turn, writer = self._turn, self._writer
        self._doubted = (yield from doubted_criteria(turn, writer.so_far)) if self._paced else []
        findings, writer.findings = writer.findings + [wording.doubted(c.text) for c in self._doubted], []
        words_left = round(writer.tokens_left / turn.language.tokens_per_word)
        finished, remaining = self.points[: self._done], self.points[self._done :]
        # Each point is examined by the last review before it. An unled model keeps to no order of ours.
        until = self._reviews[0] if self._reviews and not findings else len(self.points)
        # A conclusion always looks covered, so it is not examined.
        asks = wording.asks_in(self.points[-1])
        examinable = len(remaining) - bool(asks or wording.is_conclusion(self.points[-1]))
        prose = self._draft.text if self._kind is Kind.PROSE else ""
        examined = min(max(1, until - self._done), examinable) if prose else 0
        review = Review(turn, writer.so_far, finished, remaining, findings, words_left, examined, text=prose)
        reviewed = yield from review.run()
        if self._layout.parts not in (0, len(reviewed.plan)):  # the rule outranks the review
            reviewed = Reviewed(self._done, "ok", reviewed.reason, self.points)
        # A short answer must keep room for asks from the first review on. A long one may come to them.
        if prose and not (asks or turn.rules.stated or (self._reviews and self._budget.is_long)):
            reviewed = with_open_asks(reviewed, turn.request, prose)
        yield from self._apply(reviewed)

    def _change(self, rest: list[str], reason: str) -> Work[None]:
        """A change of plan that needs no model to decide."""
        if rest != self.points[self._done :]:
            plan = self.points[: self._done] + rest
            yield from self._apply(Reviewed(self._done, "revise" if rest else "end", reason, plan))

    def _apply(self, reviewed: Reviewed) -> Work[None]:
        yield reviewed
        if reviewed.verdict != "ok":
            dropped = set(self.points[:-1]) - set(reviewed.plan)
            self.points, self._replanned = list(reviewed.plan), True
            ahead = review_positions(len(self.points) - self._done, self._rounds_left)
            self._reviews = [self._done + place for place in ahead]
            self.revisions.append(Revision(reviewed.after_step, reviewed.reason, reviewed.plan))
            self._writer.limit = max(self._writer.limit, self._limit())
            # Worth reading the answer again: shown the old plan, a model goes back to it.
            if self._paced and dropped:
                self._writer.messages = self._instructed()
