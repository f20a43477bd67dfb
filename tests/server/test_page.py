import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from scripted import Author, scripted_decoder

MARKUP = "<img src=x><b>Bold</b> stays text."
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_both_answers_are_shown_as_text_with_the_plan_and_the_rules(serve):
    client = serve(scripted_decoder(Author(MARKUP, ["<i>Light</i>"])))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto(str(client.base_url).removesuffix("v1/"))
        page.get_by_label("Prompt").fill("Explain why the sky is blue.")
        page.get_by_label("Longest word").fill("9")
        page.get_by_role("button", name="Answer").click()
        expect(page.locator("#deliberate .rules")).to_have_text("Met: Use only words of at most 9 letters")
        expect(page.locator("#deliberate .reasoning")).to_contain_text("1. <i>Light</i>")
        expect(page.locator("#deliberate .answer")).to_contain_text(MARKUP)
        expect(page.locator("#plain .answer")).to_have_text(MARKUP)
        assert page.locator("main img, main b, main i").count() == 0
