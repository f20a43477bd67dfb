"""Turns on the page: sending, stopping, editing and answering again."""

import re
import threading

import pytest
from page_driving import (
    ANSWER,
    QUESTION,
    alone,
    answer,
    begin,
    echo,
    hold,
    last_sent,
    message,
    press,
    say,
    set_up,
)
from playwright.sync_api import expect
from scripted import Author
from scripted_novelist import LONG_REQUEST, Novelist

from deliberate_decoding import InvalidInputError, PromptTooLongError, ServerError

pytest_plugins = ["page_driving"]


def test_markdown_is_rendered_and_markup_stays_text(visit):
    markup = "<img src=x onerror=alert(1)><b>Bold</b>"
    page = visit(Author(f"**Air** does it. {markup}\n\n```\nx = 1\n```", ["<i>Light</i>"]))
    say(page, markup)
    for side in ("deliberate", "plain"):
        expect(answer(page, side).locator("strong")).to_have_text("Air")
        expect(answer(page, side).locator("pre")).to_have_text("x = 1")
        expect(answer(page, side)).to_contain_text(markup)
    expect(page.locator(".trace")).to_contain_text("<i>Light</i>")
    assert page.locator("main img, main b, main i, #conversations img").count() == 0


def test_errors_say_what_happened_and_lose_no_text(visit):
    replies = [ServerError("the model's server is down")]
    page = visit(lambda request: replies[0] if replies else Author(ANSWER)(request))
    say(page, QUESTION)
    expect(page.locator(".deliberate .error")).to_have_text("The model's server is down.")
    page.get_by_role("button", name="Edit the message").click()
    expect(page.get_by_label("Message", exact=True)).to_have_value(QUESTION)
    replies.clear()
    press(page, "Send")
    expect(answer(page)).to_have_text(ANSWER)
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.context.set_offline(True)
    page.get_by_role("button", name="Answer again").click()
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached")
    expect(answer(page)).to_have_text(ANSWER)


def test_the_oldest_turns_give_way_when_the_window_is_full(visit):
    author = Author(ANSWER)
    page = visit(lambda asked: PromptTooLongError("full") if len(asked.messages) > 3 else author(asked))
    for text in ("One?", "Two?", "Three?"):
        say(page, text)
    expect(answer(page, "plain")).to_have_text(ANSWER)
    expect(page.locator(".reply.plain").last).to_contain_text("no room for the first 1 exchange.")


def test_stopping_by_keyboard_keeps_the_text_and_frees_the_model(visit):
    page, freed = (
        visit(Author(" ".join(f"Step {number} follows." for number in range(9000)))),
        threading.Event(),
    )
    backend, step, cancel = page.backend, page.backend.step, page.backend.cancel
    set_up(page, tokens="30000", compare=False)
    page.get_by_label("Low").check()
    backend.step = lambda: (freed.wait(0.01), step())[1]
    page.get_by_label("Message", exact=True).focus()
    page.keyboard.type("Count.")
    page.keyboard.press("Enter")
    expect(answer(page)).to_contain_text("Step 1 follows.")
    backend.cancel = lambda key: (cancel(key), backend.open or freed.set())
    page.keyboard.press("Escape")
    expect(page.locator(".deliberate footer")).to_have_text("Stopped.")
    assert freed.wait(30)
    page.reload()
    expect(answer(page)).to_contain_text("Step 1 follows.")


@pytest.mark.parametrize("ending", ["stop", "reload"])
def test_a_message_that_got_no_text_is_sent_with_later_ones(visit, ending):
    page = alone(visit, echo)
    released = hold(page)
    begin(page, "My name is Ann.")
    press(page, "Stop") if ending == "stop" else page.reload()
    expect(page.locator(".deliberate footer")).to_have_text(re.compile("Stopped|broke off|cannot be reached"))
    released.set()
    say(page, "Who am I?")
    assert last_sent(page) == ["My name is Ann.", "Who am I?"]


@pytest.mark.parametrize("error", [ServerError, InvalidInputError])
def test_a_message_that_failed_is_sent_with_later_ones(visit, error):
    errors = [error("not now")]
    page = alone(visit, lambda request: errors[0] if errors else echo(request))
    say(page, "My name is Ann.")
    errors.clear()
    say(page, "Who am I?")
    assert last_sent(page) == ["My name is Ann.", "Who am I?"]


@pytest.mark.parametrize("error", [PromptTooLongError, InvalidInputError])
def test_a_message_that_is_always_refused_costs_no_other_turn(visit, error):
    page = alone(visit, lambda request: error("no") if "Huge" in repr(request.messages) else echo(request))
    for text in ("One?", "Huge", "Two?"):
        say(page, text)
    assert last_sent(page) == ["One?", "About One?", "Two?"]
    expect(page.locator(".deliberate footer").last).to_contain_text("without 1 message that the server had")


def test_editing_deletes_nothing_and_can_be_cancelled(visit):
    page = alone(visit, echo)
    for text in ("One?", "Two?"):
        say(page, text)
    message(page).fill("Unsent")
    page.get_by_role("button", name="Edit the message").dblclick()
    press(page, "Edit the message")
    page.reload()
    expect(page.locator(".prose:visible")).to_have_text(["About One?", "About Two?"])
    expect(message(page)).to_have_value("Two?")
    press(page, "Cancel")
    expect(message(page)).to_have_value("Unsent")
    say(page, "Three?")


def test_an_edited_message_is_a_version_beside_the_first(visit):
    page = alone(visit, echo)
    say(page, "One?")
    press(page, "Edit the message")
    begin(page, "Uno?")
    expect(answer(page)).to_have_text("About Uno?")
    assert last_sent(page) == ["Uno?"]
    say(page, "Two?")
    assert last_sent(page) == ["Uno?", "About Uno?", "Two?"]
    press(page, "Earlier version")
    page.reload()
    say(page, "Three?")
    assert last_sent(page) == ["One?", "About One?", "Two?", "About Two?", "Three?"]


@pytest.mark.parametrize("ending", ["stop", "reload"])
def test_a_fragment_never_takes_the_place_of_a_finished_answer(visit, ending):
    page = visit(Author(ANSWER))
    say(page, QUESTION)
    hold(page, "It begins anew. And then it ")
    press(page, "Answer again")
    expect(answer(page)).to_contain_text("It begins anew.")
    press(page, "Stop") if ending == "stop" else page.reload()
    expect(page.locator(".reply .prose")).to_have_text([ANSWER, ANSWER])
    press(page, "Later version")
    expect(answer(page)).to_contain_text("It begins anew.")


def test_an_answer_that_is_written_again_to_its_end_is_the_one_shown(visit):
    texts = [ANSWER]
    page = alone(visit, Author(lambda request: texts[-1]))
    say(page, QUESTION)
    texts.append("Blue is scattered most.")
    page.get_by_role("button", name="Answer again").dblclick()
    expect(page.locator("#announcer")).to_have_text("The answer is ready.")
    page.reload()
    expect(answer(page)).to_have_text(texts[-1])
    expect(page.locator(".versions")).to_contain_text("2 of 2")


def test_sums_and_names_are_shown_as_they_were_written(visit):
    page = alone(visit, Author("**So** 2*3*4 goes in __init__.py."))
    say(page, QUESTION)
    expect(answer(page)).to_have_text("So 2*3*4 goes in __init__.py.")


def test_a_plan_is_edited_and_then_written(visit):
    page = alone(visit, Novelist())
    message(page).fill(LONG_REQUEST)
    press(page, "Plan first")
    expect(answer(page)).to_contain_text("Reader: shared Reader")
    press(page, "Edit the plan")
    page.get_by_label("Plan", exact=True).last.fill(
        "1. # Dawn: first (200 words)\n2. # Dusk: last (200 words)"
    )
    press(page, "Write it")
    expect(answer(page).locator("h1, h2, h3, h4")).to_have_text(["Dawn", "Dusk"])


def test_a_long_text_goes_on_where_it_broke_off(visit):
    script = Novelist(form="story", fails_at=3)
    page = alone(visit, script)
    say(page, LONG_REQUEST)
    press(page, "Go on")
    expect(answer(page)).to_contain_text("part6")
    assert script.parts_written == [1, 2, 3, 4, 5, 6]
