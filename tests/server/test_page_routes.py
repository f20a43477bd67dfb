"""What the server does for the page, without a browser."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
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
        ("1990. Rome\n2004. Athens", '<li value="2004">Athens'),
        ("1. a\n1. b", "<li>b</li>"),
        ("**2*3*4** is *24*.", "<strong>2*3*4</strong> is <em>24</em>."),
        ("**Note:** (*this*), *that*'s ***all***", "(<em>this</em>), <em>that</em>'s <em><strong>all"),
        ("*...she nods.*\n*Yes*—go", "<em>...she nods.</em><br>\n<em>Yes</em>—go"),
        ("**Yes**/**No**, **.NET**, **/etc**", "<strong>No</strong>, <strong>.NET</strong>, <strong>/etc<"),
        ("**S**un", "<strong>S</strong>un"),
        ("**__init__.py** and **`x`**", "<strong>__init__.py</strong> and <strong><code>"),
        ("_in short_, __very much__ ~~not~~", "<em>in short</em>, <strong>very much</strong> <s>not</s>"),
        ("这是**重点**内容，**서울**은", "<strong>重点</strong>内容，<strong>서울</strong>은"),
        (r"\*not this\*, my\_own\_name, \$5", "*not this*, my_own_name, $5"),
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


def shown_text(text):
    return unescape(re.sub(r"<[^>]*>", "", as_html(text))).strip()


@pytest.mark.parametrize(
    "text",
    [
        *("2*3*4", "2*3 = 6 and 4*5 = 20", "x**2 + y**2", "(a+b)*(c+d)*(e+f)", "长*宽*高", "2*-3*-4"),
        *("__init__.py", "if __name__ == '__main__':", "obj.__dict__", "_private_", "__init__ or __del__"),
        *("f(*args, **kwargs)", "int *p = a*b;", "/* a */ x /* b */", "handlers[0](event)", "a~~b~~c"),
        *("*.*", "*.tar.*", "*.py and test*", "src/**/a/**/*.py", "**/*.py", "**/build/**", "^.*foo.*$"),
        *(r"\\server\share", r"C:\_old\*.txt", r"C:\Users\.ssh", r"\d+\.\d+", "make \\\nall"),
        "Write &amp; or &#60;",
    ],
)
def test_sums_names_and_paths_keep_every_character(text):
    assert shown_text(text) == text
    assert shown_text(f"So **it** is {text} here.") == f"So it is {text} here."


def operations(operands):
    operators = st.sampled_from(["*", "**", " * ", " ** ", "+", " - ", "/", " = "])
    joined = st.tuples(operands, operators, operands).map("".join)
    return joined | joined.map("({})".format)


@settings(derandomize=True, max_examples=300)
@given(st.recursive(st.sampled_from(["2", "3.5", "-4", "x", "π", "a[0]", "f(y)", "__n__"]), operations))
def test_any_expression_is_shown_as_it_was_written(expression):
    assert shown_text(f"So {expression}.") == f"So {expression}."


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"name": "Ann", "age": 30}, 400),
        ({"title": "Dune", "description": "A novel"}, 400),
        ({"file": "a.pdf", "format": "pdf", "maximum": 3}, 400),
        ({"name": {"type": "string"}}, 400),
        ({"schema": {"name": "Ann"}}, 400),
        ([{"name": "Ann"}], 400),
        (None, 400),
        ({"type": "object"}, 200),
        ({"enum": [1, 2]}, 200),
        ({"name": "person", "schema": {"properties": {"age": {"type": "integer"}}}}, 200),
    ],
)
def test_a_sample_is_told_from_a_schema(client, given, status):
    assert client.post("/page/schema", json={"given": given}).status_code == status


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
    assert {client.post(f"/page/{name}").status_code for name in ("markdown", "schema", "card")} == {401}


@pytest.mark.parametrize(
    ("path", "sent", "status"),
    [
        ("markdown", {"json": {"text": "x" * (MAX_MARKDOWN_CHARACTERS + 1)}}, 400),
        ("markdown", {"json": []}, 400),
        ("markdown", {"data": {"text": "x"}}, 415),
        ("card", {"content": b"{", "headers": AS_A_FILE}, 400),
        ("card", {"content": rb'{"name": "Mira", "first_mes": "\ud800"}', "headers": AS_A_FILE}, 400),
        ("card", {"content": b"{}", "headers": {"content-type": "text/plain"}}, 415),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(client, path, sent, status):
    reply = client.post(f"/page/{path}", **sent)
    assert (reply.status_code, bool(reply.json()["error"]["message"])) == (status, True)
