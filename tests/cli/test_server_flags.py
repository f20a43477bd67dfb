"""The flags that say what goes to a server."""

import json
import logging

import pytest
from fake_server import sending

from deliberate_decoding.cli.measuring import Models
from deliberate_decoding.cli.options import ModelChoice
from deliberate_decoding.core.addresses import Address

SECRET = "made-up-secret"


def test_extra_fields_and_headers_reach_the_server(deliberate, server, monkeypatch):
    flags = ["ask", "Hi", "--plain", "--base-url", server.url]
    assert deliberate(*flags, "--extra-body", '{"user": "ann"}', "--header", "X-Team: a: b").code == 0
    assert (server.requests[-1]["user"], server.headers[-1]["x-team"]) == ("ann", "a: b")
    monkeypatch.setenv("DELIBERATE_HEADERS", "X-One: first value\nX-Two: 2\n")
    assert deliberate(*flags).code == 0
    assert (server.headers[-1]["x-one"], server.headers[-1]["x-two"]) == ("first value", "2")


def test_a_headers_secret_reaches_no_file_and_no_log(deliberate, server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    server.reply = lambda body: (400, f"{SECRET} may not ask that") if "Two" in str(body) else "Fine."
    (prompts := tmp_path / "prompts.txt").write_text("One\nTwo\n")
    flags = ["--base-url", server.url, "--header", f"X-Key: Bearer {SECRET}", "--plain"]
    run = deliberate("batch", str(prompts), "-o", str(tmp_path / "out.jsonl"), *flags)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert "*** may not ask that" in str(rows)
    stored = "".join(path.read_text() for path in tmp_path.iterdir())
    assert SECRET not in stored + run.out + run.err + caplog.text


def test_a_judge_on_another_server_is_sent_none_of_them(server):
    choice = ModelChoice(
        None, f"{server.url}/other", "auto", 9, 3, 200, 100, 1, '{"a": 1}', (("X-Key", SECRET),)
    )
    Models(choice).judge(None, server.url).load().generate_basic("Hi")
    assert "x-key" not in server.headers[-1]
    assert "a" not in server.requests[-1]
    assert SECRET not in repr(choice)


@pytest.mark.parametrize(
    "flags",
    [
        ["--extra-body", "{"],
        ["--extra-body", "[1]"],
        ["--extra-body", '{"user": "ann"}'],
        ["--header", SECRET],
        ["--only-system-rules", "--no-read-rules"],
    ],
)
def test_wrong_use_is_named(deliberate, flags):
    run = deliberate("ask", "Hi", *flags)
    assert run.code == 2
    assert flags[0] in run.err
    assert SECRET not in run.err


def test_each_server_gets_only_its_own_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openais")
    models = Models(ModelChoice(None, f"{server.url}/", "auto", 9, 3, 200, 100, 1))
    models.judge(None, server.url).load().generate_basic("Hi")
    monkeypatch.setenv("DELIBERATE_SERVER_KEY", "mains")
    models.main.load().generate_basic("Hi")
    models.judge("fake", f"{server.url}/").load().generate_basic("Hi")
    models.judge(None, server.url).load().generate_basic("Hi")
    monkeypatch.setenv("DELIBERATE_JUDGE_KEY", "judges")
    models.judge("fake", server.url).load().generate_basic("Hi")
    assert server.keys == [None, "Bearer mains", "Bearer mains", None, "Bearer judges"]


@pytest.mark.parametrize(
    "command",
    [
        "batch rows.jsonl -o out.jsonl --plain",
        "judge rows.jsonl --log out.jsonl --json",
        "bench rows.jsonl -o out.json --method baseline --timed 0 --judge-base-url {url}&judge=1",
    ],
)
def test_the_secrets_in_an_address_are_neither_stored_nor_shown(
    deliberate, server, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.jsonl").write_text('{"prompt": "Hi", "response": "Hello."}\n')
    server.reply = lambda body: "Yes"
    url = f"{server.url.replace('//', f'//me:{SECRET}@')}?key={SECRET}"
    run = deliberate(*command.format(url=url).split(), "--base-url", url)
    stored = "".join(path.read_text() for path in tmp_path.iterdir())
    assert server.requests
    assert server.url.removeprefix("http://") in stored
    assert SECRET not in stored + run.out + run.err + repr(ModelChoice(None, url, "auto", 9, 3, 200, 100, 1))


STORING = [
    "batch rows.jsonl -o out.jsonl --plain",
    "judge rows.jsonl --log out.jsonl --json",
    "bench rows.jsonl -o out.json --method baseline --timed 0",
]


@pytest.fixture
def gateway(server, tmp_path, monkeypatch):
    """An address with a key in its path."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.jsonl").write_text('{"prompt": "Hi", "response": "Hello."}\n')
    server.reply, server.prefix = lambda body: "Yes", f"/{SECRET}"
    return server.url.replace("/v1", f"/{SECRET}/v1")


@pytest.mark.parametrize("command", STORING)
def test_a_key_in_the_path_is_neither_stored_nor_shown(
    deliberate, server, gateway, tmp_path, caplog, command
):
    caplog.set_level(logging.DEBUG)
    if command.startswith("batch"):
        server.reply = lambda body: (400, f"{SECRET} may not ask that at {server.targets[-1]}")
    run = deliberate(*command.split(), "--base-url", gateway)
    stored = "".join(path.read_text() for path in tmp_path.iterdir())
    assert server.targets[-1] == f"/{SECRET}/v1/chat/completions"
    assert server.url.removesuffix("v1") in stored
    assert SECRET not in stored + run.out + run.err + caplog.text
    other = deliberate(*command.split(), "--base-url", gateway.replace(SECRET, "another"))
    assert "cannot resume" in other.err


@pytest.mark.parametrize("is_stored_in_full", [False, True])
@pytest.mark.parametrize("command", STORING)
def test_a_run_at_such_an_address_resumes(
    deliberate, server, gateway, monkeypatch, command, is_stored_in_full
):
    with monkeypatch.context() as earlier:
        if is_stored_in_full:
            earlier.setattr(Address, "label", gateway)
        first = deliberate(*command.split(), "--base-url", gateway)
    assert server.requests
    server.requests.clear()
    again = deliberate(*command.split(), "--base-url", gateway)
    assert (again.code, again.out, server.requests) == (first.code, first.out, [])


@pytest.mark.parametrize("lists_models", [True, False])
@pytest.mark.parametrize("page", [sending("<html>Back soon</html>"), sending("{}", "application/json")])
def test_a_batch_waits_out_a_page_in_place_of_answers(
    deliberate, server, tmp_path, monkeypatch, page, lists_models
):
    def mend(_seconds):
        server.reply = lambda body: "Fine."
        server.pose_as("someone")

    server.reply, server.models = lambda body: page, server.models if lists_models else page
    (prompts := tmp_path / "prompts.txt").write_text("One\nTwo\nThree\n")
    command = ["batch", str(prompts), "-o", str(out := tmp_path / "out.jsonl"), "--base-url", server.url]
    run = deliberate(*command, "--plain", "--patience", "0")
    assert (run.code, "with no" in run.err, out.read_text()) == (1, True, "")
    monkeypatch.setattr("deliberate_decoding.cli.batch.sleep", mend)
    assert deliberate(*command, "--plain").code == 0
    assert [json.loads(line)["answer"] for line in out.read_text().splitlines()] == ["Fine."] * 3
