"""Drives the page in a real browser. Any breach of its policy, and any error in a script, fails the test.

Tests import it before pytest loads it for its fixtures, hence PYTEST_DONT_REWRITE.
"""

import json
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from scripted import Author, drafts, scripted_decoder

from deliberate_decoding.core.requests import Chunk

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
QUESTION, ANSWER = "Why is the sky blue?", "Air scatters blue light."
CARD = {"name": "<b>Mira</b>", "description": "A ferrywoman.", "first_mes": "Step *aboard*."}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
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
        page.context.on("weberror", lambda fault: faults.append(fault.error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        expect(page.locator("#examples button").first).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == [], faults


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


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def message(page):
    return page.get_by_label("Message", exact=True)


def last_sent(page):
    """Without the note that leads the last turn's answer."""
    *earlier, last = (message.content for message in drafts(page.backend)[-1].messages)
    return [*earlier, last.partition("\n\n")[0]]


def hold(page, text=None):
    """Until the event that it gives is set, the model stalls: at once, or when it has written `text`."""
    backend, released, replies = page.backend, threading.Event(), page.backend._replies

    def stalling(request, said):
        is_draft = request in drafts(backend)
        if is_draft and text:
            yield Chunk(text)
        while is_draft and not released.wait(0.01):
            yield Chunk()
        yield from replies(request, said)

    backend._replies = stalling
    return released


def alone(visit, script, **device):
    """With no plain side, a draft's request holds only what the page sent."""
    page = visit(script, **device)
    set_up(page, compare=False)
    return page


def echo(request):
    return Author(lambda asked: f"About {asked.messages[-1].content.splitlines()[0]}")(request)


@pytest.fixture
def stored(request):
    return json.loads((request.config.rootpath / "tests/stored/page_conversation.json").read_bytes())


def open_stored(page, conversation):
    pair = [f"deliberate.conversation.{conversation['id']}", json.dumps(conversation)]
    page.evaluate("pair => localStorage.setItem(...pair)", pair)
    page.reload()
    page.locator("#conversations .title").click()
