"""Plans and long texts in the command."""

from pathlib import Path

import pytest
from scripted_novelist import LONG_REQUEST, Novelist


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_plan_is_printed_edited_and_written(deliberate, use_script):
    use_script(Novelist())
    plan = deliberate("ask", LONG_REQUEST, "--plan-only").out
    Path("plan.txt").write_text(plan.replace("H2", "Ebb"), encoding="utf-8-sig", newline="\r\n")
    run = deliberate("ask", LONG_REQUEST, "--plan", "plan.txt")
    assert [line for line in run.out.splitlines() if "#" in line][:3] == ["## H1", "## Ebb", "## H3"]


def test_the_plan_is_shown_once_and_then_a_bar(deliberate, use_script):
    use_script(Novelist())
    run = deliberate("ask", LONG_REQUEST)
    assert (run.err.count("p7oint"), "Writing" in run.err) == (1, True)


def test_the_same_command_goes_on_with_a_text_that_broke_off(deliberate, use_script):
    script = Novelist(form="story", fails_at=4)
    use_script(script)
    first = deliberate("ask", LONG_REQUEST)
    assert (first.code, len(list(Path().glob("*.partial.json")))) == (1, 1)
    second = deliberate("ask", LONG_REQUEST)
    assert second.out.startswith(first.out.strip())
    assert script.parts_written == [1, 2, 3, 4, 5, 6]
    assert not list(Path().glob("*.partial.json"))
