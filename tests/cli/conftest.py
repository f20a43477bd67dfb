import io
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
