"""Model-written code can neither reach the machine nor hold it up."""

import pytest

from deliberate_decoding.runtime.sandbox import CannotRunError, evaluate


def test_it_gives_the_last_expression():
    assert evaluate("import math\nx = math.ceil(7 / 2)\nx * 2") == 8


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "time limit"),
        ("10 ** 10 ** 10", "memory limit"),
        ("[0] * 10**9", "memory limit"),
        ("import time\ntime.sleep(5)", "sleep limit"),
        ("while True: print('x' * 1000)", "MemoryError"),
        ("import socket", "No module"),
        ("import subprocess", "No module"),
        ("import os\nos.environ", "not supported"),
    ],
)
def test_it_has_limits(code, cause):
    with pytest.raises(CannotRunError, match=cause):
        evaluate(code)


@pytest.mark.parametrize("use", ["open({}).read()", "open({}, 'w').write('lost')", "Path({}).unlink()"])
def test_it_has_no_files(tmp_path, use):
    path = tmp_path / "notes.txt"
    path.write_text("kept")
    with pytest.raises(CannotRunError, match="Permission"):
        evaluate("from pathlib import Path\n" + use.format(repr(str(path))))
    assert path.read_text() == "kept"
