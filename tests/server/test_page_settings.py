"""Settings on the page, and what it says when they cannot be used."""

import base64
import json
import re

import pytest
from page_driving import (
    ANSWER,
    CARD,
    QUESTION,
    alone,
    answer,
    begin,
    last_sent,
    message,
    open_stored,
    press,
    say,
    set_up,
)
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect
from scripted import Author, drafts, in_character

from deliberate_decoding import InvalidInputError

pytest_plugins = ["page_driving"]


def test_a_long_answer_is_whole_by_default(visit):
    page = visit(Author(" ".join(f"Step {number} follows." for number in range(150))))
    say(page, QUESTION)
    for side in ("deliberate", "plain"):
        expect(answer(page, side)).to_contain_text("Step 149 follows.")


@pytest.mark.parametrize("settings", [{}, {"tokens": "300"}])
def test_the_plain_side_gets_the_message_as_it_was_typed(visit, settings):
    page = visit(lambda request: Author(lambda asked: asked.messages[-1].content)(request))
    set_up(page, **settings)
    say(page, "Translate into French: Good night.")
    expect(answer(page, "plain")).to_have_text("Translate into French: Good night.")


@pytest.mark.parametrize(
    ("typed", "choices"),
    [
        ("yes, no,", ("yes", "no")),
        ("yes\nno, thanks\n", ("yes", "no, thanks")),
        ("yes, no,\nmaybe, yes", ("yes", "no", "maybe")),
    ],
)
def test_choices_are_read_as_people_type_them(visit, typed, choices):
    page = visit(Author("yes"))
    set_up(page, form="choice", choice=typed)
    listed = f"{len(choices)} choices: " + " ".join(f"“{choice}”" for choice in choices)
    expect(page.locator("#choices-read")).to_have_text(listed)
    expect(page.locator("#chips button").last).to_have_text(listed)
    say(page, "Is ice cold?")
    expect(answer(page)).to_have_text("yes")
    assert {request.constraint.choices for request in drafts(page.backend)} == {choices}


def test_a_bad_schema_keeps_the_message_and_a_good_one_is_answered(visit):
    page = visit(Author('{"id": 12345678901234567890}'))
    set_up(page, form="schema", schema="{")
    begin(page, QUESTION)
    expect(page.locator("#notice")).to_contain_text("not valid JSON")
    expect(page.get_by_label("Message", exact=True)).to_have_value(QUESTION)
    set_up(page, schema='{"type": "object"}')
    say(page, QUESTION)
    assert answer(page).inner_text() == '{\n  "id": 12345678901234567890\n}'


@pytest.mark.parametrize("name", ["mira.json", "mira.png"])
def test_an_uploaded_card_greets_and_answers(visit, tmp_path, name):
    text, chunks = json.dumps(CARD), PngImagePlugin.PngInfo()
    chunks.add_text("chara", base64.b64encode(text.encode()).decode())
    Image.new("RGB", (4, 4)).save(tmp_path / "mira.png", pnginfo=chunks)
    Image.new("RGB", (4, 4)).save(tmp_path / "photo.png")
    (tmp_path / "mira.json").write_text(text)
    page = visit(in_character(lambda request: "Two pence."))
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_label("Your own card").set_input_files(tmp_path / "photo.png")
    expect(page.locator("#card-error")).to_contain_text("photo.png: the image holds no card")
    page.get_by_label("Your own card").set_input_files(tmp_path / name)
    expect(page.locator("#character-about")).to_have_text("A ferrywoman.")
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#greeting h1")).to_have_text(CARD["name"])
    say(page, "How much?")
    page.reload()
    say(page, "And back?")
    system, greeting, *_ = drafts(page.backend)[-1].messages
    assert ("A ferrywoman." in system.content, greeting.content) == (True, CARD["first_mes"])


def test_a_sample_in_place_of_a_schema_is_refused(visit):
    page = visit(Author('{"colour": "blue"}'))
    set_up(page, form="schema", schema='{"name": "Ann", "age": 30}')
    say(page, QUESTION)
    expect(page.locator(".reply .error")).to_contain_text(["In place of a sample"] * 2)
    assert page.backend.requests == []


def test_a_key_is_asked_for_once(visit):
    page = visit(Author(ANSWER), api_key="sesame")
    for key, outcome in (("wrong", "#key-error"), ("sesame", "#model")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(outcome)).not_to_be_empty()
    page.reload()
    say(page, QUESTION)
    expect(answer(page)).to_have_text(ANSWER)


def test_another_character_leaves_what_was_said_as_it_was(visit):
    page = alone(visit, in_character(lambda request: "Two pence."))
    set_up(page, character="hodda")
    say(page, "How much?")
    name, greeting = page.locator("#greeting h1").inner_text(), last_sent(page)[1]
    set_up(page, character="quill")
    say(page, "And back?")
    assert last_sent(page)[1] == greeting
    set_up(page, character="")
    page.reload()
    expect(page.locator("#greeting h1")).to_have_text(name)
    expect(page.locator(".deliberate header bdi")).to_have_text([f"as {name}", re.compile("as .*Quill")])


def test_a_character_gives_a_conversation_of_the_first_format_no_greeting(visit, stored):
    page = visit(Author(ANSWER))
    open_stored(page, stored)
    set_up(page, character="hodda")
    page.reload()
    expect(answer(page)).to_have_text(ANSWER)
    expect(page.locator("#greeting")).to_be_hidden()


def test_errors_name_a_setting_as_the_page_does(visit):
    page = alone(
        visit, lambda request: InvalidInputError("max_tokens=3 is too small for a valid answer of 9 tokens")
    )
    press(page, "Settings")
    page.get_by_label("Length limit, in tokens").fill("0")
    page.keyboard.press("Escape")
    begin(page, QUESTION)
    expect(page.locator("#notice")).to_contain_text("“Length limit” in Settings must be a whole number")
    expect(message(page)).to_have_value(QUESTION)
    error = page.locator(".deliberate .error").last
    set_up(page, tokens="3")
    say(page, QUESTION)
    expect(error).to_contain_text("The length limit of 3 tokens in Settings is too small")
    set_up(page, letters="500")
    say(page, QUESTION)
    expect(error).to_contain_text("“Longest word” in Settings takes 1 to")
    set_up(page, letters="9")
    message(page).fill(QUESTION)
    press(page, "Plan first")
    expect(error).to_contain_text("“Plan first” cannot be combined")
