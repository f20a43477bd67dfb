"""The model writes the whole answer in one go. It hangs together best that way."""

from dataclasses import replace

from deliberate_decoding.core.requests import Ahead, Chunk, More, Work
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.plan import list_asks, one_step
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Plan
from deliberate_decoding.runtime.works import gather, if_possible, meanwhile
from deliberate_decoding.task import Kind, Task


class Whole(Policy):
    may_go_on = True

    def plan(self, task: Task) -> Work[Plan]:
        if task.opens_with_a_calculation:
            return Plan()
        if task.fills_window:
            return Plan(source="none")
        if task.kind is not Kind.WRITING or task.calculates or not (task.preset.asks and task.may_press):
            return Plan(task.plan or one_step(task.language), "template")
        planning = list_asks(task)
        if task.abilities.batches and not ways.may_be_led(task):  # the draft need not wait for its plan
            own, planning = ways.own(task), meanwhile(planning)
            yield Ahead(task.writing(own.messages, task.budget.limit, own.sampling))
        steps = tuple((yield from planning))
        return Plan(steps, "model" if steps else "none")

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        """Drafts that are made in different ways gain more than samples of one way."""
        task, asks = draft.task, draft.plan.asks
        if task.kind is not Kind.WRITING or task.preset.ways == 1:
            return [(yield from write(draft, ways.first(task, asks))).with_steps_done()]
        draft, own = replace(draft, muted=True), ways.own(task)
        others = [ways.cued(task, asks)] * bool(asks and ways.may_be_led(task))
        others += [ways.edited(task, asks)] * task.may_press
        others += [replace(own, name=f"{own.name}, sampled", sampling=task.sampling(2, varied=True))]
        works = [*(write(draft, way) for way in others), *[_after_thinking(draft)] * task.abilities.thinks]
        made = yield from gather([write(draft, own), *map(if_possible, works[: task.preset.ways - 1])])
        return [one.with_steps_done() for one in made if one]


class Plain(Policy):
    """Ordinary decoding, token by token, with nothing looked at."""

    def plan(self, task: Task) -> Work[Plan]:
        yield from ()
        return Plan(source="none")

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        task = draft.task
        chunk: Chunk = yield task.writing(task.messages, draft.room, task.sampling())
        while True:
            prose = draft.prose.with_text(chunk.text, chunk.usage.completion_tokens)
            draft = yield from replace(draft, prose=prose).show()
            if prose.stopped or chunk.finish or task.clock.used >= 1:
                return [
                    replace(draft, ran_out=not prose.stopped and chunk.finish != "stop").with_steps_done()
                ]
            chunk = yield More()


def _after_thinking(draft: Draft) -> Work[Draft | None]:
    way = yield from ways.thinking(draft.task)
    return (yield from write(draft, way)) if way else None
