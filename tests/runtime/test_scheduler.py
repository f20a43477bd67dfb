import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from scripted import scripted_decoder

from deliberate_decoding import DeliberateError, Finished, ModelError, Text


def parrot(request):
    return request.messages[-1].content


def test_results_keep_their_order_and_the_batch_its_size():
    decoder = scripted_decoder(parrot, batch_size=3)
    prompts = [" ".join(["word"] * length) for length in (30, 1, 12, 2, 20, 3, 1)]
    assert [result.answer for result in decoder.run_many(prompts, plain=True)] == prompts
    assert decoder.scheduler.backend.most_open == 3


def test_tickets_come_as_they_end_but_a_failure_waits_its_turn():
    decoder = scripted_decoder(
        lambda request: ModelError("no") if parrot(request) == "bad" else parrot(request)
    )
    tickets = (decoder.submit(prompt, plain=True) for prompt in ("word " * 30, "bad", "short", "word " * 60))
    ended = decoder.scheduler.as_they_end(tickets)
    assert [number for number, _ in islice(ended, 3)] == [2, 0, 1]
    ended.close()
    assert not decoder.scheduler.backend.open


def test_one_bad_prompt_gives_one_error():
    decoder = scripted_decoder(lambda request: ModelError("broken") if parrot(request) == "bad" else "Fine.")
    results = decoder.run_many(["good", "", "bad", None, "good"], plain=True)
    assert [result.finish_reason for result in results] == ["stop", "error", "error", "error", "stop"]
    assert [result.error for result in results[:3]] == [None, "the prompt is empty", "broken"]


def test_endless_prompts_are_read_only_a_few_batches_ahead():
    decoder, numbers = scripted_decoder(parrot, batch_size=2), count()
    answer = decoder.answerer(plain=True)
    results = decoder.scheduler.finish_in_order(answer(f"prompt {number}") for number in numbers)
    assert [result.answer for result in islice(results, 50)][-1] == "prompt 49"
    assert next(numbers) <= 50 + 4 * 2
    results.close()
    assert not decoder.scheduler.backend.open


def test_closing_a_stream_cancels_its_work_and_no_other():
    decoder = scripted_decoder(parrot)
    closed, kept = (decoder.stream("word " * 50, plain=True) for _ in range(2))
    assert isinstance(next(closed), Text)
    assert isinstance(next(kept), Text)
    closed.close()
    assert len(decoder.scheduler.backend.open) == 1
    assert len(list(kept)[-1].result.answer.split()) == 50


def test_work_cancelled_while_it_waits_never_reaches_the_model():
    decoder = scripted_decoder(parrot)
    ticket = decoder.submit("never", plain=True)
    decoder.scheduler.cancel(ticket)
    decoder.decode("later", plain=True)
    assert list(map(parrot, decoder.scheduler.backend.requests)) == ["later"]
    with pytest.raises(DeliberateError, match="cancelled"):
        decoder.scheduler.finish(ticket)


def test_an_interrupt_ends_the_work_that_it_struck_even_before_its_first_request():
    def struck():
        raise KeyboardInterrupt
        yield

    decoder = scripted_decoder(parrot)
    ticket = decoder.scheduler.submit(struck())
    with pytest.raises(KeyboardInterrupt):
        decoder.decode("mine", plain=True)
    assert ticket.done
    with pytest.raises(DeliberateError, match="interrupted"):
        decoder.scheduler.finish(ticket)
    assert decoder.decode("again", plain=True) == "again"


def test_threads_that_share_a_decoder_each_get_all_of_their_own_events():
    decoder = scripted_decoder(parrot, batch_size=4)
    prompts = [f"prompt number {number}" for number in range(200)]

    def follow(prompt):
        *texts, last = decoder.stream(prompt, plain=True)
        assert isinstance(last, Finished)
        return "".join(event.text for event in texts)

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(follow, prompts)) == prompts
    finally:
        sys.setswitchinterval(usual)
