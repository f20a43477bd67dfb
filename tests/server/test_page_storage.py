"""Conversations in the browser's storage, and in several tabs."""

import json

from page_driving import (
    ANSWER,
    CARD,
    QUESTION,
    alone,
    answer,
    begin,
    echo,
    hold,
    message,
    open_stored,
    press,
    say,
    set_up,
)
from playwright.sync_api import expect
from scripted import Author, drafts

pytest_plugins = ["page_driving"]


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("button", name="Send")).to_be_visible()
    return other


def test_a_conversation_survives_a_reload_and_is_sent_with_each_turn(visit):
    page = visit(Author(ANSWER))
    set_up(page, compare=False, system="Be brief.")
    say(page, QUESTION)
    page.get_by_label("Message", exact=True).fill("And at dusk?")
    page.reload()
    expect(answer(page)).to_have_text(ANSWER)
    expect(page.get_by_label("Message", exact=True)).to_have_value("And at dusk?")
    say(page, "And at dusk?")
    asked = [message.content for message in drafts(page.backend)[-1].messages]
    assert asked == ["Be brief.", QUESTION, ANSWER, "And at dusk?"]


def test_conversations_are_listed_saved_and_deleted(visit):
    page = visit(Author(ANSWER))
    say(page, QUESTION)
    page.get_by_role("button", name="New conversation").click()
    say(page, "And the sea?")
    page.get_by_role("button", name=QUESTION, exact=True).click()
    expect(page.locator(".said")).to_have_text([QUESTION])
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as Markdown").click()
    assert f"## You\n\n{QUESTION}\n\n## Deliberate\n\n{ANSWER}" in download.value.path().read_text()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=f"Delete: {QUESTION}").click()
    page.reload()
    expect(page.locator("#conversations .title")).to_have_text(["And the sea?"])


def test_a_conversation_of_the_first_format_opens_whole(visit, stored):
    page = visit(Author(ANSWER))
    open_stored(page, stored)
    [turn] = stored["turns"]
    expect(page.locator(".said")).to_have_text(turn["text"])
    expect(page.locator(".trace")).to_contain_text(turn["deliberate"]["plan"][-1])
    expect(page.locator(".cost")).to_have_count(2)
    expect(page.locator(".verdict")).to_have_text("✓ Rules kept, facts not checked")
    expect(page.locator(".draft small")).to_have_text(
        [
            "Written with the length limit in mind",
            "Written with advice on what a good answer covers",
            "Written with the length limit in mind; another try, with some randomness",
        ]
    )
    say(page, "And at dusk?")
    page.reload()
    expect(page.locator(".said")).to_have_text([turn["text"], "And at dusk?"])
    expect(page.locator(".turn").first.locator(".draft")).to_have_count(3)
    expect(page.get_by_label("High")).to_be_checked()


def test_two_tabs_that_answer_at_once_keep_both_turns_and_both_settings(visit):
    page = alone(visit, echo)
    say(page, "One?")
    other, released = second_tab(page), hold(page)
    begin(page, "Two?")
    expect(other.locator(".deliberate footer").last).to_contain_text("Another tab is writing it")
    begin(other, "Three?")
    set_up(other, system="Be brief.")
    set_up(page, letters="9")
    released.set()
    for tab in (page, other):
        expect(tab.locator(".cost")).to_have_count(3)
    other.close()
    page.reload()
    expect(page.locator(".reply .prose")).to_have_text(["About One?", "About Two?", "About Three?"])
    expect(page.locator("#chips button")).to_have_text(["System prompt", "Words of up to 9 letters"])


def test_a_tab_that_missed_the_news_overwrites_nothing(visit):
    page = alone(visit, echo)
    say(page, "One?")
    page.context.add_init_script("addEventListener('storage', event => event.stopImmediatePropagation())")
    asleep = second_tab(page)
    say(page, "Two?")
    begin(asleep, "Three?")
    expect(page.locator(".reply .prose")).to_have_text(["About One?", "About Two?", "About Three?"])


def test_a_turn_that_another_tab_wrote_over_at_the_same_moment_is_stored_again(visit):
    page = alone(visit, echo)
    say(page, "One?")
    other = page.context.new_page()
    other.goto(page.url.partition("#")[0])
    [[key, stale]] = other.evaluate("Object.entries(localStorage)")
    say(page, "Two?")
    other.evaluate("pair => localStorage.setItem(...pair)", [key, stale])
    other.locator("#conversations .title").click()
    expect(other.locator(".said")).to_have_text(["One?", "Two?"])


def two_tabs_with_unsent(visit, text):
    page = alone(visit, echo)
    say(page, "One?")
    other = second_tab(page)
    message(page).fill(text)
    expect(message(other)).to_have_value(text)
    return page, other


def test_unsent_text_stays_in_its_tab_whatever_another_does(visit):
    page, other = two_tabs_with_unsent(visit, "Unsent")
    say(other, "Two?")
    expect(answer(page)).to_have_text("About Two?")
    page.reload()
    expect(message(page)).to_have_value("Unsent")


def test_each_tab_comes_back_to_its_own_unsent_text(visit):
    page, other = two_tabs_with_unsent(visit, "Mine")
    page.locator("#new").click()
    message(other).fill("Theirs")
    page.wait_for_function("() => Object.values(localStorage).join().includes('Theirs')")
    press(page, "One?")
    expect(message(page)).to_have_value("Mine")
    say(page, "Mine")
    for tab, unsent in ((page, ""), (other, "Theirs")):
        tab.reload()
        expect(tab.locator(".said")).to_have_text(["One?", "Mine"])
        expect(message(tab)).to_have_value(unsent)


def test_a_conversation_that_another_tab_deletes_stays_deleted(visit):
    page = alone(visit, echo)
    hold(page)
    begin(page, "One?")
    other = second_tab(page)
    message(page).fill("Unsent")
    other.on("dialog", lambda dialog: dialog.accept())
    press(other, "Delete: One?")
    expect(page.locator(".turn")).to_have_count(0)
    page.reload()
    expect(page.locator("#conversations .title")).to_have_text(["Unsent"])


def test_settings_are_kept_before_the_first_message(visit, tmp_path):
    (tmp_path / "mira.json").write_text(json.dumps(CARD))
    page, typed = (
        visit(Author(ANSWER)),
        {"system": "Be brief.", "form": "schema", "schema": '{"type": "object"}'},
    )
    set_up(page, **typed)
    page.get_by_label("Your own card").set_input_files(tmp_path / "mira.json")
    expect(page.locator("#greeting h1")).to_have_text(CARD["name"])
    page.reload()
    expect(page.locator("#greeting h1")).to_have_text(CARD["name"])
    page.locator("#new").click()
    page.locator("#conversations .title").click()
    for name, value in typed.items():
        expect(page.locator(f"#settings [name={name}]")).to_have_value(value)
