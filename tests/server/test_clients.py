"""Real client libraries against the server. CLIENTS_PYTHON is the interpreter that has them."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import LOCAL, Author, scripted_decoder

from deliberate_decoding.core.tools import HERMES, ToolCall, ToolHabits

PYTHON = os.environ.get("CLIENTS_PYTHON")
ANSWER, PLACE = "Air scatters blue light. So the sky is blue.", {"city": "Paris", "country": "France"}
ALL = {"chat": ANSWER, "stream": ANSWER, "structured": PLACE, "tool": "It is 17 degrees and sunny in Paris."}
EXPECTED = dict.fromkeys(
    ["openai", "openai_responses", "langchain", "litellm", "pydantic_ai", "agents", "llm"], ALL
) | {
    "instructor": {"chat": ANSWER, "stream": PLACE, "structured": PLACE},
    "llama_index": {"chat": ANSWER, "stream": ANSWER},
}


def assistant(request):
    if request.constraint:
        return json.dumps(PLACE)
    if request.messages[-1].role == "tool":
        return f"It is {request.messages[-1].content}."
    for tool in request.template_variables.get("tools", ()):
        function = tool["function"]
        arguments = {name: PLACE[name] for name in function["parameters"]["properties"]}
        return HERMES.spell(ToolCall(function["name"], json.dumps(arguments))).removeprefix(request.prefix)
    return ANSWER


@pytest.mark.skipif(not PYTHON, reason="needs CLIENTS_PYTHON")
@pytest.mark.parametrize("client", EXPECTED)
def test_a_client_with_its_default_settings(serve, client):
    decoder = scripted_decoder(Author(assistant, more=()), replace(LOCAL, tools=ToolHabits(True, True)))
    url = str(serve(decoder).base_url).rstrip("/")
    command = [PYTHON, Path(__file__).with_name("clients") / "run.py", client, url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout.splitlines()[-1]) == EXPECTED[client]
