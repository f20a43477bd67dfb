import io
import json
import sys
from types import SimpleNamespace

import pytest
from scripted import scripted_decoder

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.cli.main import main


@pytest.fixture
def deliberate(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process. `stdin` is bytes or an open file."""

    def run(*arguments, stdin=b""):
        if isinstance(stdin, bytes):
            (tmp_path / "stdin").write_bytes(stdin)
            stdin = (tmp_path / "stdin").open("rb")
        with io.TextIOWrapper(stdin) as opened:
            monkeypatch.setattr(sys, "stdin", opened)
            code = main(list(arguments))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def use_script(monkeypatch):
    """Puts a scripted model in place of any that would be loaded, and gives its backend."""

    def use(script):
        decoder = scripted_decoder(script)
        monkeypatch.setattr(DeliberateDecoder, "from_pretrained", lambda *_, **__: decoder)
        return decoder.scheduler.backend

    return use


@pytest.fixture
def batch(deliberate, use_script, tmp_path, monkeypatch):
    """Runs a batch on a model that echoes. Gives the run, with its `rows` and the prompts `asked`."""
    monkeypatch.setattr("deliberate_decoding.cli.batch.sleep", lambda seconds: None)

    def run(name, text, *flags, script=lambda request: f"{request.messages[-1].content}!"):
        backend, out = use_script(script), tmp_path / "out.jsonl"
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = deliberate("batch", str(tmp_path / name), "-o", str(out), "--plain", *flags)
        done.rows = [json.loads(line) for line in out.read_bytes().splitlines()] if out.exists() else []
        done.asked = [request.messages[-1].content for request in backend.requests]
        done.requests = backend.requests
        done.heard = [[said.content for said in request.messages] for request in backend.requests]
        return done

    return run
