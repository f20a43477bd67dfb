"""`arun` and `astream`, alone and beside the calls that block."""

import asyncio
import gc
import threading
import weakref
from contextlib import aclosing

import pytest
from scripted import Author, scripted_decoder

from deliberate_decoding import Finished, InvalidInputError, ServerError, Text

STORY = "The sky is blue. Light scatters in the air."


def echo(request):
    return f"You said {request.messages[-1].content}, and here are a few more words."


def endless(request):
    return " ".join(map(str, range(200_000)))


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.005)


def test_the_events_are_those_of_stream():
    decoder = scripted_decoder(Author(STORY))

    async def collect():
        return [event async for event in decoder.astream("Why is the sky blue?")]

    *events, last = asyncio.run(collect())
    assert events == list(decoder.stream("Why is the sky blue?"))[:-1]
    assert isinstance(last, Finished)
    assert asyncio.run(decoder.arun("Why is the sky blue?")).answer == last.result.answer == STORY


def test_calls_share_batches_and_the_loop_runs_while_the_model_works():
    all_waiting = threading.Event()
    decoder = scripted_decoder(lambda request: all_waiting.wait(30) and echo(request))

    async def main():
        calls = asyncio.gather(*(decoder.arun(f"n{number}", plain=True) for number in range(8)))
        await asyncio.sleep(0)
        all_waiting.set()
        return await calls

    assert [result.answer.split()[2] for result in asyncio.run(main())] == [f"n{n}," for n in range(8)]
    assert decoder.scheduler.backend.most_open == 8


def test_blocking_calls_mix_with_tasks():
    decoder = scripted_decoder(echo)

    async def main():
        tasks = [asyncio.create_task(decoder.arun(f"a{number}", plain=True)) for number in range(20)]
        threads = [asyncio.to_thread(decoder.run, f"t{number}", plain=True) for number in range(20)]
        await asyncio.sleep(0)
        return [decoder.run("here", plain=True), *await asyncio.gather(*tasks, *threads)]

    said = ["here", *(f"{kind}{number}" for kind in "at" for number in range(20))]
    assert [result.answer.split()[2].rstrip(",") for result in asyncio.run(main())] == said


@pytest.mark.parametrize("how", ["cancelled", "closed"])
def test_giving_up_frees_the_model(how):
    decoder = scripted_decoder(endless)
    backend, options = decoder.scheduler.backend, {"plain": True, "max_tokens": 200_000}
    step, steps = backend.step, []
    backend.step = lambda: steps.append(1) or step()

    async def main():
        if how == "cancelled":
            task = asyncio.create_task(decoder.arun("Count.", **options))
            await until(lambda: backend.open)
            task.cancel()
        else:
            async with aclosing(decoder.astream("Count.", **options)) as events:
                assert isinstance(await anext(events), Text)
        await until(lambda: not backend.open)

    asyncio.run(main())
    assert len(steps) < 200_000


def test_errors_reach_the_caller():
    decoder = scripted_decoder(lambda request: ServerError("it is down"))
    with pytest.raises(InvalidInputError, match="effort"):
        decoder.astream("Hi", effort="most")
    with pytest.raises(ServerError, match="it is down"):
        asyncio.run(decoder.arun("Hi", plain=True))


def test_a_decoder_that_is_dropped_lets_its_model_go():
    decoder = scripted_decoder(echo)
    asyncio.run(decoder.arun("Hi", plain=True))
    backend = weakref.ref(decoder.scheduler.backend)
    del decoder
    asyncio.run(until(lambda: gc.collect() >= 0 and backend() is None))
