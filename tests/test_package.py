"""The package installs and runs outside the checkout, on the dependencies that are already here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(*command, **settings):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, **settings
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "-m", "Snapshot", cwd=source)
    return f"git+{source.as_uri()}"


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.parametrize("publish", [wheel, git_url])
def test_an_installed_copy_is_whole_and_answers(publish, tmp_path, server):
    source, target = tmp_path / "source", tmp_path / "target"
    shutil.copytree(CHECKOUT / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    run(*PIP, "install", "--no-deps", "--no-compile", "--target", target, publish(source))
    assert files_in(target / "deliberate_decoding") == files_in(source / "src" / "deliberate_decoding")

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    where = run(sys.executable, "-c", "import deliberate_decoding as d; print(d.__file__)", **outside)
    assert Path(where.strip()).is_relative_to(target)
    answer = run(target / "bin" / "deliberate", "ask", "Hi", "--plain", "--base-url", server.url, **outside)
    assert answer == "A plain answer.\n"
