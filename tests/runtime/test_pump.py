import asyncio
import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import scripted_decoder

from deliberate_decoding import DeliberateError, EmptyReplyError, Finished, ModelError
from deliberate_decoding.runtime.pump import Pump


def parrot(request):
    said = request.messages[-1].content
    return ModelError("broken") if said == "bad" else said


def pumped(**options):
    decoder = scripted_decoder(parrot, **options)
    return decoder, Pump(decoder.scheduler), decoder.answerer(plain=True)


def test_coroutines_of_several_loops_and_threads_share_one_scheduler():
    decoder, pump, work = pumped(batch_size=3)
    prompts = [f"prompt number {number}" for number in range(60)]

    async def some(prompts):
        return [result.answer for result in await asyncio.gather(*map(pump.finish, map(work, prompts)))]

    with ThreadPoolExecutor(3) as threads:
        blocking = threads.map(lambda prompt: decoder.decode(prompt, plain=True), prompts)
        assert asyncio.run(some(prompts[:30])) + asyncio.run(some(prompts[30:])) == prompts
        assert list(blocking) == prompts


def test_an_error_ends_its_own_order_and_a_fault_of_the_engine_is_outlived():
    decoder, pump, work = pumped()
    backend = decoder.scheduler.backend

    async def main():
        with pytest.raises(ModelError):
            async for _ in pump.follow_all([work("word " * 900), work("bad")]):
                pass
        backend.step = lambda: 1 / 0
        with pytest.raises(DeliberateError, match="ZeroDivisionError"):
            await pump.finish(work("struck"))
        del backend.step
        return await pump.finish(work("fine"))

    assert (asyncio.run(main()).answer, backend.open) == ("fine", {})


def test_one_caller_takes_at_most_half_of_the_batch():
    decoder, pump, work = pumped(batch_size=4)
    prompts = [" ".join(["word"] * length) for length in (9, 1, 5, 2, 7)]

    async def answers():
        events = pump.follow_all(list(map(work, prompts)))
        return {index: event.result.answer async for index, event in events if isinstance(event, Finished)}

    assert (asyncio.run(answers()), decoder.scheduler.backend.most_open) == (dict(enumerate(prompts)), 2)


def test_a_deadline_passes_in_the_queue_too():
    decoder, pump, work = pumped()

    async def late():
        return [event async for event in pump.follow_all([work("late")], start_by=time.monotonic() - 1)]

    with pytest.raises(EmptyReplyError, match="queue"):
        asyncio.run(late())
    assert decoder.scheduler.backend.requests == []


def test_an_idle_pump_lets_go_of_its_model():
    decoder, pump, work = pumped()
    asyncio.run(pump.finish(work("once")))
    backend = weakref.ref(decoder.scheduler.backend)
    del decoder, pump, work
    for _ in range(500):
        gc.collect()
        if backend() is None:
            break
        time.sleep(0.01)
    assert backend() is None
