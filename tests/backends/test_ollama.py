"""Against a real Ollama of our own, serving SmolLM2-135M-Instruct."""

import json
import os
import subprocess

import pytest
from driving import reply_to, user, write
from real_servers import free_port, running

from deliberate_decoding import Conversation, DeliberateDecoder, JsonSchema, PromptTooLongError
from deliberate_decoding.core.requests import Choose, Sampling

PROGRAM, MODEL = os.environ.get("OLLAMA_PROGRAM"), os.environ.get("LLAMA_TEST_MODEL")
pytestmark = pytest.mark.skipif(
    not (PROGRAM and MODEL),
    reason="needs ollama in OLLAMA_PROGRAM, and the 135M model as GGUF in LLAMA_TEST_MODEL",
)

WINDOW = 1024
# The template that Ollama picks for an imported file closes every turn. This one leaves the last open.
OPEN_ENDED = '''TEMPLATE """{{- range $i, $_ := .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if lt 1 (len (slice $.Messages $i)) }}<|im_end|>
{{ else if ne .Role "assistant" }}<|im_end|>
<|im_start|>assistant
{{ end }}{{ end }}"""
'''


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    own = {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models"), "OLLAMA_NO_CLOUD": "1"}
    env = os.environ | own | {"OLLAMA_HOST": address}
    threads = os.environ.get("OMP_NUM_THREADS", "2")
    base = f"FROM {MODEL}\nPARAMETER num_ctx {WINDOW}\nPARAMETER num_thread {threads}\n"
    with running([PROGRAM, "serve"], f"http://{address}/api/version", folder, env):
        for name, template in {"imported": "", "open-ended": OPEN_ENDED}.items():
            (folder / "Modelfile").write_text(base + template)
            subprocess.run([PROGRAM, "create", name], cwd=folder, env=env, check=True, timeout=300)
        yield f"http://{address}/v1"


@pytest.fixture(scope="module")
def decoder(url):
    return DeliberateDecoder.from_server(url, "imported", max_plan_tokens=40)


def test_whether_a_turn_is_continued_follows_the_template(url, decoder):
    closing = decoder.scheduler.backend.abilities
    assert (closing.continues, closing.window) == (False, WINDOW)
    backend = DeliberateDecoder.from_server(url, "open-ended").scheduler.backend
    assert (backend.abilities.continues, backend.abilities.scores) == (True, True)
    assert write(backend, "Name some colours.", 3, prefix="Red, green,").text.startswith(" blue")


def test_odds_come_from_real_logprobs(decoder):
    odds = reply_to(decoder.scheduler.backend, Choose(user("Is ice cold? Reply Yes or No."), ("Yes", "No")))
    assert 0.5 < odds.shares["Yes"] < 1


def test_a_whole_deliberation_keeps_its_budget(decoder):
    result = decoder.run("Compare renting and buying a home.", max_tokens=90)
    assert "rent" in result.answer.lower()
    assert result.usage.completion_tokens - result.usage.reasoning_tokens <= 90


def test_a_schema_is_kept(decoder):
    schema = {"type": "object", "properties": {"age": {"enum": [41, 42]}}, "required": ["age"]}
    answer = decoder.decode("Hello!", requirements=JsonSchema(schema), plain=True, max_tokens=64)
    assert json.loads(answer)["age"] in (41, 42)


def test_a_chat_remembers(decoder):
    chat = Conversation(decoder)
    chat.say("My name is Greta.", max_tokens=30, plain=True)
    assert "Greta" in chat.say("What is my name?", max_tokens=30, plain=True).answer


@pytest.mark.parametrize("turns", [1, 41])
def test_no_message_is_dropped_to_make_a_prompt_fit(decoder, turns):
    text = "Name some colours. " * (500 // turns)
    messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number in range(turns)]
    with pytest.raises(PromptTooLongError):
        decoder.run(messages)


def test_a_larger_window_can_be_asked_for(url):
    wide = DeliberateDecoder.from_server(url, "imported", extra_body={"options": {"num_ctx": 2 * WINDOW}})
    assert wide.scheduler.backend.abilities.window == 2 * WINDOW


def test_it_takes_fields_that_its_openai_route_does_not(decoder):
    backend = decoder.scheduler.backend
    greedy = write(backend, "Name some colours.", 8).text
    assert write(backend, "Name some colours.", 8, sampling=Sampling(5, seed=1, top_k=1)).text == greedy
