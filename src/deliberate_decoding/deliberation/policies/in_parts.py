"""What the policies share that write one part for each step."""

from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import frame
from deliberate_decoding.deliberation.layout import Layout, Start
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.draft import Draft


class InParts(Policy):
    def with_next_part(self, draft: Draft, start: Start) -> Work[Draft]:
        raise NotImplementedError

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        """A text that has outgrown the model's window ends where it is."""
        layout = Layout(draft.task)
        start = layout.start_of(draft.plan.done)
        if not draft.plan.done:
            draft, start = yield from frame.opened(draft, layout)
        try:
            draft = yield from self.with_next_part(draft, start)
        except PromptTooLongError:
            if not draft.text:
                raise
            draft = replace(draft, began=0, ending="length", ran_out=True)
        return (yield from frame.moved_on(draft, layout))

    def is_at_last_step(self, draft: Draft) -> bool:
        return draft.plan.done == len(draft.plan.steps) - 1

    def leave_out(self, draft: Draft) -> Work[list[Draft]]:
        return frame.left_out(draft, Layout(draft.task))
