"""What the server does for the page, without a browser."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Author, scripted_decoder
from starlette.testclient import TestClient

from deliberate_decoding.server.app import create_app
from deliberate_decoding.server.page.markdown import as_html
from deliberate_decoding.server.page.routes import MAX_MARKDOWN_CHARACTERS, OPEN_PATHS

AS_A_FILE = {"content-type": "application/octet-stream"}
PIECES = [
    *("<script>", "<img src=x onerror=y>", "![a](", "[a](", "javascript:x", "https://example.com", ")", '"'),
    *("$$", r"\(", r"\)", r"\text{", r"\href{", r"\style{", "}", "{", "```", "\n", "|", "-", " ", "x"),
]


@pytest.fixture
def client():
    app = create_app(scripted_decoder(Author("Hi.")), "ours", "sesame", 4)
    return TestClient(app, "http://localhost", headers={"authorization": "Bearer sesame"})


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("one\ntwo", "one<br>"),
        ("3. c\n4. d", '<ol start="3">'),
        ("| a |\n| --: |\n| 1 |", "<td>1</td>"),
        ("It costs $5, or $6 with tea.", "It costs $5, or $6 with tea."),
        ("From $5-$6.", "From $5-$6."),
        ("Either 7$ or 8$.", "Either 7$ or 8$."),
        (r"So $x^2$.", "<msup>"),
        (r"So $a \le b < c$.", "<mo>≤</mo><mi>b</mi><mo>&lt;</mo>"),
        (r"$\text{<h1>x</h1>}$", "&lt;h1&gt;x&lt;/h1&gt;"),
        ("> | a | b |\n> | - | - |\n> | p\\|q | |", "<td>p|q</td>"),
        (r"So \(\frac{1}{2}\).", "<mfrac>"),
        ("\\[\n3 \\times 4\n\\]", '<math display="block">'),
        (r"`\(x\)`", r"<code>\(x\)</code>"),
        (r"$$\left( x^$$", r"$$\left( x^$$"),
        (r"$$\def\a{\a\a}\a$$", r"$$\def\a{\a\a}\a$$"),
        ("![a cat](https://example.com/cat.png)", '<a href="https://example.com/cat.png"'),
        pytest.param("|a" * 200 + "\n" + "|-" * 200 + "\n<b>" * 200, "-\n&lt;b&gt;\n", id="a huge table"),
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
    ],
)
def test_markdown(text, shown):
    assert shown in as_html(text)


@pytest.mark.parametrize(
    "text",
    [
        "[Answer]: kept",
        r"$\text{<kept>}$",
        r"$\text{a <!-- b}$ and what is kept",
        "| a | b |\r\n| - | - |\r\n| `p|q` | kept |",
        "".join("  " * depth + "- item\n" for depth in range(12)) + "\nkept",
        ">" * 20 + " kept",
    ],
)
def test_markdown_loses_no_text(text):
    assert "kept" in re.sub(r"<[^>]*>", "", as_html(text))


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_markdown_can_run_or_fetch_anything(text):
    class Inspector(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img")
            for name, value in attributes:
                assert not name.startswith(("on", "src", "style"))
                assert name != "href" or (tag == "a" and not value.startswith("javascript:"))

    Inspector().feed(as_html(text))


def test_only_the_files_are_served_without_the_key(client):
    del client.headers["authorization"]
    for path in OPEN_PATHS:
        assert "unsafe" not in client.get(path).raise_for_status().headers["content-security-policy"]
    assert client.get("/page/setup").status_code == 401
    assert {client.post(f"/page/{name}").status_code for name in ("markdown", "told", "card")} == {401}


@pytest.mark.parametrize(
    ("path", "sent", "status"),
    [
        ("markdown", {"json": {"text": "x" * (MAX_MARKDOWN_CHARACTERS + 1)}}, 400),
        ("markdown", {"json": []}, 400),
        ("markdown", {"data": {"text": "x"}}, 415),
        ("told", {"json": {"text": "Hi", "max_tokens": 0}}, 400),
        ("card", {"content": b"{", "headers": AS_A_FILE}, 400),
        ("card", {"content": rb'{"name": "Mira", "first_mes": "\ud800"}', "headers": AS_A_FILE}, 400),
        ("card", {"content": b"{}", "headers": {"content-type": "text/plain"}}, 415),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(client, path, sent, status):
    reply = client.post(f"/page/{path}", **sent)
    assert (reply.status_code, bool(reply.json()["error"]["message"])) == (status, True)
