"""Against a real llama.cpp server, serving SmolLM2-135M-Instruct."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest
from driving import reply_to, user, write

from deliberate_decoding import Choice, DeliberateDecoder, JsonSchema, PromptTooLongError
from deliberate_decoding.core.requests import Choose

PROGRAM = os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")
MODEL = os.environ.get("LLAMA_TEST_MODEL")
pytestmark = pytest.mark.skipif(
    not (PROGRAM and MODEL),
    reason="needs llama-server (on PATH or in LLAMA_SERVER), and the 135M model as GGUF in LLAMA_TEST_MODEL",
)


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [PROGRAM, "-m", MODEL, "--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-np", "1"]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    threads = ["-t", os.environ.get("OMP_NUM_THREADS", "2")]
    with (
        log.open("w") as output,
        subprocess.Popen([*command, *threads], stdout=output, stderr=output) as process,
    ):
        try:
            _wait_until_ready(f"http://127.0.0.1:{port}/health", process, log)
            yield DeliberateDecoder.from_server(
                f"http://127.0.0.1:{port}/v1", num_rounds=2, max_plan_tokens=40
            )
        finally:
            process.kill()


def _wait_until_ready(url, process, log):
    for _ in range(600):
        with suppress(OSError), urlopen(url, timeout=5):
            return
        if process.poll() is not None:
            break
        time.sleep(0.1)
    pytest.fail(f"llama-server did not start:\n{log.read_text()[-2000:]}")


def test_a_turn_is_continued_from_the_servers_cache(decoder):
    backend = decoder.scheduler.backend
    assert backend.abilities.continues
    whole = write(backend, "Name some colours.", 6, prefix="Red, green,")
    half = write(backend, "Name some colours.", 3, prefix="Red, green,")
    rest = write(backend, "Name some colours.", 3, prefix="Red, green," + half.text)
    assert whole.text.startswith(" blue")
    assert half.text + rest.text == whole.text
    assert (rest.finish, rest.usage.completion_tokens) == ("length", 3)
    assert rest.usage.cached_tokens > 0


def test_odds_come_from_real_logprobs(decoder):
    odds = reply_to(decoder.scheduler.backend, Choose(user("Is ice cold? Reply Yes or No."), ("Yes", "No")))
    assert 0.5 < odds.shares["Yes"] < 1


def test_a_whole_deliberation_is_clean(decoder):
    result = decoder.run("Explain why the sky is blue.", max_tokens=120)
    assert result.answer
    assert result.plan_source == "model"
    assert not any(marker in result.answer for marker in ("<!--", "[PLAN]", "step_", "<|im_"))


def test_a_prompt_beyond_the_window_names_both_sizes(decoder):
    with pytest.raises(PromptTooLongError, match=r"\d{4} tokens.*1024 tokens"):
        decoder.run("Name some colours. " * 500)


def test_its_structured_output_is_used(decoder):
    number = JsonSchema({"type": "integer", "minimum": 70, "maximum": 79})
    assert decoder.decode("Hello!", requirements=Choice("Ёж", "Уж"), plain=True) in ("Ёж", "Уж")
    # Its grammar lets a model spend tokens on a code fence and white space before the value.
    assert decoder.run("Hello!", requirements=number, plain=True, max_tokens=64).requirements[0].met
