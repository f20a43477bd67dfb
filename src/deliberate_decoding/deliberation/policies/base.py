"""What every policy has."""

from deliberate_decoding.core.requests import Work
from deliberate_decoding.draft import Draft, Plan
from deliberate_decoding.task import Task


class Policy:
    may_go_on = False  # a further paragraph can follow its last step

    def plan(self, task: Task) -> Work[Plan]:
        raise NotImplementedError

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        """The answer with its next step, in one or more drafts. The model's own comes first."""
        raise NotImplementedError

    def is_at_last_step(self, draft: Draft) -> bool:
        return True

    def leave_out(self, draft: Draft) -> Work[list[Draft]]:
        """The answer with its next step passed over, where that can be done."""
        yield from ()
        return []
