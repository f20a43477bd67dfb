"""A caller's own checks and scores."""

import asyncio
import threading

import numpy as np
import pytest
from scripted import Author, drafts, scripted_decoder

from deliberate_decoding import (
    Check,
    Evidence,
    InvalidInputError,
    Reviewed,
    Score,
    ServerError,
    Verdict,
)
from deliberate_decoding.core.requests import Choose


def mends_when_told(reason, own="Seven.", mended="7"):
    return scripted_decoder(Author(lambda request: mended if reason in request.messages[-1].content else own))


def in_figures(answer):
    return Verdict(answer.isdigit(), "write it in figures")


async def in_figures_later(answer):
    await asyncio.sleep(0)
    return in_figures(answer)


@pytest.mark.parametrize("function", [in_figures, in_figures_later])
def test_the_model_is_shown_a_verdicts_reason(function):
    result = mends_when_told("write it in figures").run("How many?", requirements=Check(function, "Be exact"))
    assert (result.answer, result.verified) == ("7", True)
    assert result.evidence == [Evidence("check", "Be exact", "write it in figures", True)]


def test_an_async_check_runs_on_its_callers_loop():
    async def ask():
        loop = asyncio.get_running_loop()

        async def is_here(answer):
            return asyncio.get_running_loop() is loop

        return await mends_when_told("\0").arun("How many?", requirements=Check(is_here))

    assert asyncio.run(ask()).verified is True


def test_a_check_that_raises_on_a_bad_draft_has_it_repaired():
    result = mends_when_told("ValueError").run("How many?", requirements=Check(int, "A number"))
    assert (result.answer, result.requirements[0].met) == ("7", True)


def test_a_check_that_still_fails_is_reported_and_no_review_is_ok():
    *events, last = mends_when_told("\0").stream("How many?", requirements=Check(in_figures))
    assert (last.result.answer, last.result.verified) == ("Seven.", False)
    assert [event.verdict for event in events if isinstance(event, Reviewed)] == ["end"]


@pytest.mark.parametrize("value", [-0.7, 0.2, -1, np.float32(0.9), (False, "why"), Verdict(-0.7)])
def test_a_check_does_not_take_a_reward_for_a_pass(value):
    with pytest.raises(InvalidInputError, match="use Score"):
        mends_when_told("\0").run("How many?", requirements=Check(lambda answer: value))


@pytest.mark.parametrize(
    ("value", "met"), [(np.True_, True), (2, True), (None, False), (Verdict(None), None)]
)
def test_what_else_a_check_may_return(value, met):
    result = mends_when_told("\0").run("How many?", requirements=Check(lambda answer: value))
    assert (result.requirements[0].met, result.verified) == (met, met)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_check_that_outlasts_the_deadline_is_unknown(is_async):
    released = threading.Event()
    check = Check((lambda answer: asyncio.sleep(60)) if is_async else (lambda answer: released.wait(60)))
    result = mends_when_told("\0").run("How many?", requirements=check, deadline=2)
    released.set()
    assert (result.answer, result.requirements[0].met, result.verified) == ("Seven.", None, None)


def sampling(*texts):
    said = iter(texts)
    return Author(lambda request: next(said, texts[0]))


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
def test_the_highest_score_wins_whatever_its_sign(effort):
    author = Author(lambda request: "No." if request.sampling.seed else "No, it is not.")
    result = scripted_decoder(author).run(
        "Is it?", requirements=Score(lambda text: -len(text)), effort=effort
    )
    assert (result.answer, result.verified, result.evidence[0].found) == ("No.", None, "-3")


def test_a_score_ranks_only_the_drafts_that_pass():
    rules = [Score(len), Check(lambda text: "," not in text)]
    decoder = scripted_decoder(sampling("No.", "No, it is not so at all.", "It is not."))
    assert decoder.decode("Is it?", requirements=rules) == "It is not."


@pytest.mark.parametrize("value", ["good", None, float("nan")])
def test_a_score_must_be_a_number(value):
    with pytest.raises(InvalidInputError, match="not a number"):
        scripted_decoder(sampling("No.")).run("Is it?", requirements=Score(lambda text: value))


def test_a_server_that_fails_while_drafts_are_scored_loses_none():
    author = Author(lambda request: "A sample." if request.sampling.temperature else "An answer.")

    def script(request):
        is_scoring = isinstance(request, Choose) and "Answer:" in request.messages[-1].content
        return ServerError("busy", 503) if is_scoring else author(request)

    decoder = scripted_decoder(script)
    result = decoder.run("Explain the sky.", effort="high")
    assert (result.answer, len(result.drafts)) == ("An answer.", len(drafts(decoder.scheduler.backend)))
