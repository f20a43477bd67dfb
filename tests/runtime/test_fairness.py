import asyncio
import threading
from itertools import count

import pytest
from scripted import scripted_decoder

from deliberate_decoding import Finished


def served(batch_size, heavy_callers, after_steps):
    """Who began and who ended, in order, when a light caller joins others that each want 8 long answers."""
    log, steps, waits, joined = [], count(), threading.Event(), threading.Event()

    def script(request):
        name = request.messages[-1].content
        log.append(f"{name} began")
        return "word " * (3 if name == "light" else 60)

    decoder = scripted_decoder(script, batch_size=batch_size)
    backend, work = decoder.scheduler.backend, decoder.answerer(plain=True)
    step = backend.step

    def held_step():
        if next(steps) in (0, after_steps):
            waits.set()
            assert joined.wait(30)
            joined.clear()
        return step()

    async def call(name, answers):
        def logged():
            yield from work(name)
            log.append(f"{name} ended")

        events = decoder.pump.follow_all([logged() for _ in range(answers)])
        assert sum([isinstance(event, Finished) async for _, event in events]) == answers

    async def join(callers):
        """While the model stands still, so that no order depends on the threads' speed."""
        await asyncio.to_thread(waits.wait, 30)
        waits.clear()
        tasks = [asyncio.create_task(call(*caller)) for caller in callers]
        await asyncio.sleep(0)
        log.append(f"{callers[0][0]} came")
        joined.set()
        return tasks

    async def main():
        first = asyncio.create_task(call("first", 8))
        others = await join([(f"heavy {number}", 8) for number in range(1, heavy_callers)])
        await asyncio.gather(first, *others, *await join([("light", 1)]))

    backend.step = held_step
    asyncio.run(main())
    assert backend.most_open <= batch_size
    return log


@pytest.mark.parametrize("heavy_callers", [2, 3, 8])
def test_a_light_request_waits_for_no_answer_of_the_heavy_callers(heavy_callers):
    log = served(16, heavy_callers, after_steps=10)
    assert log[log.index("light came") :][1:3] == ["light began", "light ended"]


@pytest.mark.parametrize(("batch_size", "heavy_callers"), [(1, 2), (2, 2), (2, 3), (4, 6)])
def test_a_full_batch_gives_its_next_place_to_the_caller_who_has_had_least(batch_size, heavy_callers):
    log = served(batch_size, heavy_callers, after_steps=200)
    assert next(line for line in log[log.index("light came") :] if "began" in line) == "light began"


def test_heavy_callers_take_turns():
    began = [line for line in served(1, 2, after_steps=5) if "began" in line and "light" not in line]
    assert began[:4] == ["first began", "heavy 1 began"] * 2


def test_newcomers_cannot_shut_out_a_caller_who_has_had_much():
    decoder = scripted_decoder(lambda request: "word " * 50, batch_size=1)
    work = decoder.answerer(plain=True)

    async def call(*prompts):
        return [event async for event in decoder.pump.follow_all(list(map(work, prompts)))]

    async def main():
        await asyncio.gather(call("early", "again"), *(call("new") for _ in range(40)))

    asyncio.run(main())
    asked = [request.messages[-1].content for request in decoder.scheduler.backend.requests]
    assert asked.index("again") < 10
