"""A long text, in rounds: its opening, then its sections side by side, and then its ending."""

import math
from dataclasses import dataclass, replace

from deliberate_decoding.core.events import WRITING, Progress
from deliberate_decoding.core.outline import Part, sized
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.outlining import form_of, outline_of, words_for
from deliberate_decoding.deliberation.parts import with_part
from deliberate_decoding.deliberation.policies.in_parts import InParts
from deliberate_decoding.deliberation.writing import joined
from deliberate_decoding.draft import Draft, Plan
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.runtime.works import gather, if_it_fits
from deliberate_decoding.task import Task

_MOST_AT_ONCE = 10


@dataclass
class ByRound(InParts):
    form: str = say.PROSE

    def plan(self, task: Task) -> Work[Plan]:
        count = Layout(task).parts
        self.form = say.HEADED if count else (yield from form_of(task))
        if given := task.options.outline:
            parts = sized([Part.of(step) for step in given.steps], words_for(task))
            return Plan(tuple(map(str, parts)), "template", leads=True, notes=given.notes)
        outline = yield from if_it_fits(outline_of(task, self.form, count))
        if outline and outline.steps:
            return Plan(tuple(outline.steps), "model", leads=True, notes=outline.notes)
        return Plan((str(Part(say.ALL_OF_IT, words=math.ceil(words_for(task)))),), "template", leads=True)

    def with_next_part(self, draft: Draft, start: Start) -> Work[Draft]:
        yield Progress(WRITING, draft.plan.done, len(draft.plan.steps))
        ahead = dict(draft.plan.ahead)
        ready = ahead.pop(draft.plan.done, None)
        draft = draft.with_plan_ahead(ahead)
        draft = yield from (joined(draft, ready, start.gap) if ready else self._with_round(draft, start))
        if draft.task.clock.used >= 1:  # what the round has written is not thrown away
            return replace(draft, ran_out=not draft.plan.ahead)
        return draft

    def _with_round(self, draft: Draft, start: Start) -> Work[Draft]:
        """With its next part, and with the others of that round written ahead."""
        first, ahead = draft.plan.done, draft.plan.ahead
        others = () if ahead else range(first + 1, self._end_of_round(draft))
        # A stop text is found when its part is joined on.
        apart = replace(draft, prose=replace(draft.prose, stops=()), muted=True, watchers=())
        starts = {index: Layout(draft.task).start_of(index)._replace(gap="") for index in others}
        works = (with_part(apart, self.form, index, its) for index, its in starts.items())
        own, *parts = yield from gather([with_part(draft, self.form, first, start), *works])
        written = {index: part.prose.after(draft.prose) for index, part in zip(others, parts, strict=True)}
        return own.with_plan_ahead({**ahead, **written})

    def _end_of_round(self, draft: Draft) -> int:
        """The opening sets the voice for all parts.

        Without a heading to hold it to its subject, a part must see those before it, or it tells them again.
        """
        done, last = draft.plan.done, len(draft.plan.steps) - 1
        if self.form != say.HEADED or done in (0, last):
            return done + 1
        rounds = min(max(draft.task.options.num_rounds - 2, math.ceil((last - 1) / _MOST_AT_ONCE)), last - 1)
        ends = (1 + math.ceil((last - 1) * number / rounds) for number in range(1, rounds + 1))
        return next(end for end in ends if end > done)
