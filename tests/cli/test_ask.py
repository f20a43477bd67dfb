import json
import os
import select
import signal
import subprocess
import sys
import threading

import pytest
from driving import user
from scripted import Author

from deliberate_decoding import Result
from deliberate_decoding.cli import ask
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Sampling

TEXTS = {"Light": "Sunlight holds every colour.", "Conclusion": "Air scatters short waves most."}
ANSWER = "\n\n".join(TEXTS.values())
PROMPT = "Explain why the sky is blue."


def test_the_answer_goes_to_standard_output_and_the_deliberation_to_standard_error(deliberate, use_script):
    use_script(Author(ANSWER, list(TEXTS)))
    run = deliberate("ask", PROMPT)
    assert (run.code, run.out) == (0, ANSWER + "\n")
    notes = ["Plan:", "  1. Light", "  2. Conclusion", "Step 1", "Review after step 1: OK"]
    assert run.err.splitlines() == notes


def test_a_note_has_a_line_of_its_own_where_both_streams_go_to_one_file(
    deliberate, use_script, monkeypatch, tmp_path
):
    use_script(Author(ANSWER, list(TEXTS)))
    with (tmp_path / "both").open("w") as both, monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", both)
        patched.setattr(sys, "stderr", both)
        deliberate("ask", PROMPT)
    assert "Review after step 1: OK" in (tmp_path / "both").read_text().splitlines()


def test_quiet_json_is_the_result_alone(deliberate, use_script):
    use_script(Author(ANSWER, list(TEXTS)))
    run = deliberate("ask", PROMPT, "--json", "--quiet")
    result = json.loads(run.out)
    assert (result["answer"], result["plan"], run.err) == (ANSWER, list(TEXTS), "")
    assert result.keys() == Result().to_dict().keys()


def test_high_effort_shows_how_the_drafts_fared(deliberate, use_script):
    use_script(Author(ANSWER))
    run = deliberate("ask", PROMPT, "--effort", "high")
    assert run.out == ANSWER + "\n"
    assert (
        "Draft (as asked): 1.00, kept\nDraft (after its plan): 1.00\nDraft (to the plan): 1.00\n" in run.err
    )


def test_a_missing_plan_and_a_cut_answer_are_noted(deliberate, use_script):
    use_script(Author(ANSWER, ()))
    assert deliberate("ask", PROMPT).err == "No usable plan.\n"
    assert "reached its limit" in deliberate("ask", PROMPT, "--plain", "--max-tokens", "1").err


def test_flags_reach_the_model(deliberate, use_script):
    backend = use_script(lambda request: "One two. STOP three")
    flags = ["-s", "Be kind.", "--temperature", "0.5", "--top-p", "0.9", "--seed", "4", "--max-tokens", "9"]
    assert deliberate("ask", "Hi", "--plain", "--stop", "STOP", *flags).out.strip() == "One two."
    [request] = backend.requests
    assert request.messages == (Message("system", "Be kind."), *user("Hi"))
    assert (request.sampling, request.max_tokens) == (Sampling(0.5, 0.9, 4), 9)


@pytest.mark.parametrize(
    ("arguments", "prompt"), [((), "Ёж"), (("-",), "Ёж"), (("Sum up.",), "Ёж\n\nSum up.")]
)
def test_piped_text_is_read(deliberate, use_script, arguments, prompt):
    backend = use_script(lambda request: "Done.")
    deliberate("ask", "--plain", *arguments, stdin="Ёж\n".encode("utf-8-sig"))
    assert backend.requests[0].messages == user(prompt)


@pytest.mark.parametrize("late_text", [b"", b"\nA slow docu"])
def test_an_idle_pipe_is_given_up_and_late_text_is_a_failure(deliberate, use_script, monkeypatch, late_text):
    monkeypatch.setattr(ask, "_PIPE_WAIT_SECONDS", 0)
    reading, writing = os.pipe()

    def script(request):
        os.write(writing, late_text)
        return "Done."

    use_script(script)
    run = deliberate("ask", "Hi", "--plain", stdin=os.fdopen(reading, "rb"))
    os.close(writing)
    assert (run.out, "only the prompt is read" in run.err) == ("Done.\n", True)
    assert (run.code, "too late" in run.err) == ((1, True) if late_text else (0, False))


@pytest.mark.parametrize("can_be_polled", [True, False])
def test_a_slow_command_is_waited_for_with_a_word(deliberate, use_script, monkeypatch, can_be_polled):
    def as_on_windows(*_):
        raise OSError("not a socket")

    def send():
        os.write(writing, b"A slow document\n")
        os.close(writing)

    if not can_be_polled:
        monkeypatch.setattr(select, "select", as_on_windows)
    backend, (reading, writing) = use_script(lambda request: "Done."), os.pipe()
    threading.Timer(2, send).start()
    run = deliberate("ask", "Sum up.", "--plain", stdin=os.fdopen(reading, "rb"))
    assert backend.requests[0].messages == user("A slow document\n\nSum up.")
    assert (run.code, run.err.startswith("Waiting for standard input")) == (0, True)


def test_ctrl_c_keeps_what_was_written(server):
    server.stalls_after = 2
    command = [sys.executable, "-m", "deliberate_decoding", "ask", "Hi", "--plain", "--base-url", server.url]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs, CI among them, inherit an ignored SIGINT.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, **pipes, **listening) as process:
        assert process.stdout.read(7) == b"A plain"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"\n", b"Interrupted.\n")
    assert process.returncode == 130


def test_ctrl_c_keeps_what_was_written_in_json(deliberate, use_script):
    def script(request):
        if len(request.messages) > 1:  # the review
            raise KeyboardInterrupt
        return Author(TEXTS["Light"])(request)

    use_script(script)
    run = deliberate("ask", PROMPT, "--json")
    result = json.loads(run.out)
    assert (run.code, result["answer"], result["error"]) == (130, TEXTS["Light"], "interrupted")


def test_a_terminal_is_told_that_the_model_is_loading(deliberate, use_script, monkeypatch):
    use_script(lambda request: "Done.")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert deliberate("ask", "Hi", "--plain", "-m", "a-model").err == "Loading a-model\n"


def test_rules_are_listed_and_a_broken_format_is_an_error(deliberate, use_script):
    use_script(lambda request: "Maybe")
    run = deliberate("ask", "Hi", "--plain", "--choice", 'No, "Yes, sir"', "--max-word-length", "5")
    assert run.err.splitlines() == [
        "Warning: not met: Reply with exactly one of: No, Yes, sir",
        "Met: Use only words of at most 5 letters",
        "Error: the answer breaks its format: Reply with exactly one of: No, Yes, sir",
    ]
    assert (run.code, run.out) == (1, "Maybe\n")


def test_json_holds_the_error_and_the_text_of_a_broken_format(deliberate, use_script):
    use_script(lambda request: "Maybe so")
    run = deliberate("ask", "Hi", "--plain", "--json", "--regex", "[0-9]+", "--max-tokens", "1")
    result = json.loads(run.out)
    assert (run.code, result["answer"], result["finish_reason"]) == (1, "Maybe", "error")
    assert "reached its limit, and breaks its format" in result["error"]


def test_piped_text_is_the_same_with_any_line_end(deliberate, use_script):
    backend = use_script(lambda request: "Done.")
    deliberate("ask", "--plain", stdin=b"One\r\nTwo\rThree\r\n")
    assert backend.requests[0].messages == user("One\nTwo\nThree")
