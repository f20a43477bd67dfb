"""The commands and programs of the README and the guides run as they are printed, on a scripted model."""

import io
import re
import shlex
import sys
from pathlib import Path

import pytest
import uvicorn
from scripted import Author, scripted_decoder

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.cli.main import main

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs" / "guides").glob("*.md"))]
BLOCK = re.compile(r"(?s)(?:as `(?P<file>[\w.-]+)`:\n\n)?```(?P<language>\w+)\n(?P<code>.*?)```")
REPLIES = {
    "extraction": '{"supplier": "Brightwell", "total": "482.50", "due": "2027-03-14"}',
    "batch": "negative",
    "own-verifier": "```python\nimport re\nslugify = lambda t: '-'.join(re.findall(r'\\w+', t.lower()))\n```",
}
PRINTED = {
    "extraction": "Decimal('482.50')",
    "batch": "2 negative None",
    "own-prompts": "mine.md",
    "own-verifier": '"verified": true',
}
REPLY = "It will come on Friday."


def run_command(line, capsys):
    command, _, saved_to = line.partition(" > ")
    before = capsys.readouterr().out
    assert main(shlex.split(command)[1:]) == 0, line
    printed = capsys.readouterr().out
    if saved_to:
        Path(saved_to).write_text(printed, encoding="utf-8")
    print(before + printed)
    for sheet in Path().glob("sheets/*.csv"):  # as its rater would
        sheet.write_bytes(sheet.read_bytes().replace(b",,,,", b",4,,7,yes"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_can_be_followed(page, tmp_path, monkeypatch, capsys):
    decoder = scripted_decoder(Author(REPLIES.get(page.stem, REPLY)))
    for opener in ("from_pretrained", "from_server"):
        monkeypatch.setattr(DeliberateDecoder, opener, lambda *_, **__: decoder)
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    with io.TextIOWrapper((tmp_path / "nothing typed").open("w+b")) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
            if block["file"]:
                Path(block["file"]).write_text(block["code"], encoding="utf-8")
            elif block["language"] == "python":
                exec(block["code"], {"__name__": "__main__"})
            elif block["language"] == "sh":
                for line in re.findall(r"(?m)^deliberate .*", block["code"]):
                    run_command(line, capsys)
    assert PRINTED.get(page.stem, REPLY) in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"(?<!\\)\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", name).lower().replace(" ", "-") for name in headings]
