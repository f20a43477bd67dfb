"""The page in a real browser. Any breach of its policy, and any error in a script, fails the test."""

import base64
import json
import re
import shutil
import threading

import pytest
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect, sync_playwright
from scripted import Author, drafts, in_character, scripted_decoder

from deliberate_decoding import PromptTooLongError, ServerError
from deliberate_decoding.evaluation.methods import TOLD

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
QUESTION, ANSWER = "Why is the sky blue?", "Air scatters blue light."
CARD = {"name": "<b>Mira</b>", "description": "A ferrywoman.", "first_mes": "Step *aboard*."}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser, serve):
    """Opens the page on a script. `page.backend` holds what the model was asked."""
    contexts, faults = [], []

    def open_page(script, api_key=None, **device):
        decoder = scripted_decoder(script)
        address = str(serve(decoder, api_key).base_url).removesuffix("v1/")
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.backend = decoder.scheduler.backend
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        expect(page.locator("#examples button").first).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def begin(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.get_by_role("button", name="Send").click()


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    turns = page.locator(".turn").count()
    begin(page, text)
    expect(page.locator(".turn")).to_have_count(turns + 1)
    expect(page.get_by_role("button", name="Send")).to_be_visible()


def set_up(page, **fields):
    page.get_by_role("button", name="Settings", exact=True).click()
    for name, value in fields.items():
        field = page.locator(f"#settings [name={name}]")
        if isinstance(value, bool):
            field.set_checked(value)
        else:
            (field.select_option if name in ("form", "character") else field.fill)(value)
    page.get_by_role("button", name="Done").click()


def answer(page, side="deliberate"):
    return page.locator(f".reply.{side} .prose").last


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


def test_a_conversation_survives_a_reload_and_is_sent_with_each_turn(visit):
    page = visit(Author(ANSWER))
    set_up(page, compare=False, tokens="", system="Be brief.")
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


def test_a_conversation_of_the_first_format_opens_whole(visit, request):
    stored = (request.config.rootpath / "tests/stored/page_conversation.json").read_text(encoding="utf-8")
    page, conversation = visit(Author(ANSWER)), json.loads(stored)
    page.evaluate(
        "pair => localStorage.setItem(...pair)", [f"deliberate.conversation.{conversation['id']}", stored]
    )
    page.reload()
    page.locator("#conversations .title").click()
    [turn] = conversation["turns"]
    expect(page.locator(".said")).to_have_text(turn["text"])
    expect(page.locator(".trace")).to_contain_text(turn["deliberate"]["plan"][-1])
    expect(page.locator(".cost")).to_have_count(2)


def test_the_plain_side_is_told_its_budget_as_the_benchmark_tells_it(visit):
    page = visit(lambda request: Author(lambda asked: asked.messages[-1].content)(request))
    say(page, QUESTION)
    expect(answer(page, "plain")).to_have_text(TOLD.job(QUESTION)[0], use_inner_text=True)


def test_asks_are_ticked_off_and_rules_and_costs_are_shown(visit):
    page = visit(Author(ANSWER, ["Light", "Blue"], missed=["Blue"], more=["Sunsets are red."]))
    set_up(page, letters="9", criterion="Is it kind?")
    say(page, QUESTION)
    asks = page.get_by_role("region", name="What you asked for").get_by_role("listitem")
    expect(asks.filter(has_text="Light").get_by_role("img")).to_have_accessible_name("Answered")
    expect(page.get_by_role("region", name="Reviews")).to_contain_text("Blue")
    expect(page.get_by_role("region", name="Rules")).to_contain_text(
        "at most 9 lettersMet · from the settings"
    )
    expect(page.locator(".reply.plain")).to_contain_text("Is it kind?Not checked")
    expect(page.locator(".reply.deliberate .cost")).to_have_text(
        re.compile(r"[\d.]+ s · \d tokens · \d+ more")
    )


def test_a_rule_is_shown_with_the_words_that_it_was_read_from(visit):
    page = visit(Author(ANSWER))
    rule = {"text": "Use no commas", "met": False, "source": "<i>No commas</i>, please."}
    shown = page.evaluate("async rule => (await import('./page/trace.js')).ruleOf(rule).detail", rule)
    assert shown == "Not met · from “<i>No commas</i>, please.”"


def test_high_effort_shows_each_draft_with_its_score(visit):
    page = visit(Author(ANSWER))
    page.get_by_label("High").check()
    say(page, QUESTION)
    expect(page.locator(".draft.kept .score")).to_have_text("1.00")
    assert page.locator(".draft").count() > 1


@pytest.mark.parametrize(
    ("typed", "choices"), [("yes, no,", ("yes", "no")), ("yes\nno, thanks\n", ("yes", "no, thanks"))]
)
def test_choices_are_read_as_people_type_them(visit, typed, choices):
    page = visit(Author("yes"))
    set_up(page, form="choice", choice=typed)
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


def test_errors_say_what_happened_and_lose_no_text(visit):
    replies = [ServerError("the model's server is down")]
    page = visit(lambda request: replies[0] if replies else Author(ANSWER)(request))
    say(page, QUESTION)
    expect(page.locator(".deliberate .error")).to_have_text("The model's server is down.")
    page.get_by_role("button", name="Edit the message").click()
    expect(page.get_by_label("Message", exact=True)).to_have_value(QUESTION)
    replies.clear()
    say(page, QUESTION)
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


def test_a_key_is_asked_for_once(visit):
    page = visit(Author(ANSWER), api_key="sesame")
    for key, outcome in (("wrong", "#key-error"), ("sesame", "#model")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(outcome)).not_to_be_empty()
    page.reload()
    say(page, QUESTION)
    expect(answer(page)).to_have_text(ANSWER)


def test_on_a_phone_nothing_is_wider_than_the_screen(visit):
    wide = f"| {'column | ' * 12}\n|{'---|' * 12}\n\n```\n{'x' * 300}\n```\n\n{'y' * 300}"
    page = visit(Author(wide), **PHONE)
    page.get_by_role("button", name="Several asks").tap()
    expect(answer(page).locator("table")).to_be_visible()
    assert page.evaluate("[document.documentElement, scroller].map(box => box.scrollWidth)") == [360, 360]
    page.get_by_role("button", name="Conversations").tap()
    page.get_by_role("button", name="New conversation").tap()
    expect(page.locator("#sidebar")).to_be_hidden()
    expect(page.locator("#welcome")).to_be_visible()
