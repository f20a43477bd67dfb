"""The model writes the whole answer in one go. It hangs together best that way."""

from dataclasses import replace

from deliberate_decoding.core.requests import Chunk, More, Work
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.plan import list_asks, one_step
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Plan, Way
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
        steps = tuple((yield from list_asks(task) if _is_led(task) else meanwhile(list_asks(task))))
        return Plan(steps, "model" if steps else "none")

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        """Drafts that are made in different ways gain more than samples of one way."""
        task, own = draft.task, ways.own(draft.task)
        first = ways.led(task, draft.plan.asks) if _is_led(task) and draft.plan.asks else own
        if task.kind is not Kind.WRITING or task.preset.ways == 1:
            return [(yield from _to_its_end(draft, first)).with_steps_done()]
        draft = replace(draft, muted=True)
        sampled = replace(own, name=f"{own.name}, sampled", sampling=task.sampling(2, varied=True))
        others = [
            *[own] * (first is not own),
            *[ways.edited(task, draft.plan.asks)] * task.may_press,
            sampled,
        ]
        works = [*(write(draft, way) for way in others), *[_after_thinking(draft)] * task.abilities.thinks]
        made = yield from gather(
            [_to_its_end(draft, first), *map(if_possible, works[: task.preset.ways - 1])]
        )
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


def _is_led(task: Task) -> bool:
    """Shown a plan, the model would forget a rule or a source. There the plan is only checked against."""
    return not (task.rules.requirements or task.reading)


def _to_its_end(draft: Draft, way: Way) -> Work[Draft]:
    """A model that begins a comment like ours is stopped there, but it had more to say."""
    draft = yield from write(draft, way)
    if not draft.ran_on:
        return draft
    return replace(
        (yield from write(draft, replace(ways.resumed(draft.task, draft.text), name=way.name))), began=0
    )


def _after_thinking(draft: Draft) -> Work[Draft | None]:
    way = yield from ways.thinking(draft.task)
    return (yield from write(draft, way)) if way else None
