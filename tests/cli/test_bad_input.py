"""Each mistake gets one line that names its cause, and the right exit code."""

import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from deliberate_decoding import DeliberateDecoder


def assert_one_line(run, code, cause):
    assert (run.code, run.out) == (code, "")
    assert re.fullmatch(f"Error: .*{cause}.*\n", run.err), run.err


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ([""], b"", "prompt is empty"),
        ([" \n"], b"", "prompt is empty"),
        ([], b"", "prompt is empty"),
        (["-"], b"\xff\xfe", "not UTF-8"),
        (["\udcff"], b"", "Unicode"),
        (["Hi", "--system", "\udcff"], b"", "system"),
        (["Hi", "--context", "\udcff"], b"", "context"),
        (["Hi", "--rounds", "0"], b"", "--rounds"),
        (["Hi", "--max-tokens", "0"], b"", "--max-tokens"),
        (["Hi", "--max-plan-tokens", "-1"], b"", "--max-plan-tokens"),
        (["Hi", "--step-max-tokens", "many"], b"", "--step-max-tokens"),
        (["Hi", "--temperature", "nan"], b"", "temperature"),
        (["Hi", "--top-p", "2"], b"", "top_p"),
        (["Hi", "--deadline", "0"], b"", "deadline"),
        (["Hi", "--timeout", "0"], b"", "--timeout"),
        (["Hi", "--stop", ""], b"", "stop"),
        (["Hi", "--precision", "int3"], b"", "--precision"),
        (["Hi", "--precision", "int4"], b"", "int8"),
        (["Hi", "--base-url", "nonsense"], b"", "URL"),
        (["Hi", "--nonsense"], b"", "--nonsense"),
    ],
    ids=ascii,
)
def test_wrong_usage_is_refused_before_a_model_loads(deliberate, monkeypatch, arguments, stdin, cause):
    monkeypatch.setattr(
        DeliberateDecoder, "from_pretrained", lambda *_, **__: pytest.fail("a model was loaded")
    )
    assert_one_line(deliberate("ask", *arguments, stdin=stdin), 2, cause)


def test_a_model_that_does_not_exist(deliberate, tmp_path):
    assert_one_line(deliberate("ask", "Hi", "-m", str(tmp_path / "missing")), 1, "missing.*no such folder")


def test_a_prompt_too_long_for_the_model(tiny_folder):
    """In a process of its own, where every library's warnings and progress bars would show."""
    command = [sys.executable, "-m", "deliberate_decoding", "ask", "-m", tiny_folder]
    done = subprocess.run(command, input="a" * 1000, capture_output=True, text=True, timeout=120)
    assert_one_line(
        SimpleNamespace(code=done.returncode, out=done.stdout, err=done.stderr), 1, "1014 .* 512 "
    )


def test_an_unreachable_server(deliberate):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert_one_line(
            deliberate("ask", "Hi", "--base-url", f"http://{address}"), 1, f"cannot reach .*{address}"
        )


@pytest.mark.parametrize(
    ("reply", "cause"), [((401, "no"), "API key"), ((404, "no model"), "no model"), ("", "empty")]
)
def test_a_server_that_gives_no_answer(deliberate, server, reply, cause):
    server.reply = lambda body: reply
    assert_one_line(deliberate("ask", "Hi", "--base-url", server.url), 1, cause)
