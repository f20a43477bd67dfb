"""Tool calls through the server, against plain decoding of the same prompts. Takes a model's name."""

import asyncio
import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from jsonschema import Draft202012Validator, FormatChecker
from pipelines import said, served

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.core.tools import Toolbox
from deliberate_decoding.deliberate_decoder import default_model
from deliberate_decoding.evaluation.statistics import share
from deliberate_decoding.runtime.unfolding import unfolded
from deliberate_decoding.runtime.works import whole_reply

CASES = json.loads(Path(__file__).with_name("tool_requests.json").read_text(encoding="utf-8"))
TOOLS = Toolbox(tuple(CASES["functions"]))
MAX_TOKENS = 160


def plain(decoder: DeliberateDecoder, prompt: str) -> Work[Row]:
    """Greedy and unmasked. Any call that can be found in the text counts, however it is wrapped."""
    request = Generate((Message("user", prompt, tools=TOOLS),), MAX_TOKENS)
    whole = yield from whole_reply(unfolded(request, decoder.scheduler.backend.abilities, may_call=True))
    calls = []
    for found in re.finditer(r'\{\s*"name":\s*"(\w+)"', whole.text):
        calls.append([found[1], None])
        with suppress(ValueError, KeyError):
            calls[-1][1] = json.JSONDecoder().raw_decode(whole.text, found.start())[0]["arguments"]
    return {"text": whole.text, "calls": calls}


async def through_the_server(decoder: DeliberateDecoder, prompts: list[str]) -> list[Row]:
    async with served(decoder) as client:

        async def ask(prompt: str) -> Row:
            settings = {"tools": TOOLS.tools, "max_tokens": MAX_TOKENS, "timeout": 3600}
            message = (await client.chat.completions.create(**said(prompt), **settings)).choices[0].message
            functions = [call.function for call in message.tool_calls or ()]
            return {
                "text": message.content,
                "calls": [[one.name, json.loads(one.arguments)] for one in functions],
            }

        return await asyncio.gather(*map(ask, prompts))


def is_valid(name: str, arguments: object) -> bool:
    schema = TOOLS.function(name)["parameters"] if name in TOOLS.names else False
    return Draft202012Validator(schema, format_checker=FormatChecker()).is_valid(arguments)


def scores(replies: list[Row]) -> Row:
    pairs = [(case["tools"], reply["calls"]) for case, reply in zip(CASES["requests"], replies, strict=True)]
    right = [sorted(name for name, _ in calls) == sorted(wanted) for wanted, calls in pairs if wanted]
    return (
        share(right).named("right_tools")
        | share(is_valid(*call) for _, calls in pairs for call in calls).named("valid_arguments")
        | share(not calls for wanted, calls in pairs if not wanted).named("no_needless_call")
    )


if __name__ == "__main__":
    model = sys.argv[1] if sys.argv[1:] else default_model()
    decoder = DeliberateDecoder.from_pretrained(model, batch_size=len(CASES["requests"]))
    prompts = [case["prompt"] for case in CASES["requests"]]
    methods = {
        "plain": list(decoder.scheduler.finish_in_order(plain(decoder, prompt) for prompt in prompts)),
        "server": asyncio.run(through_the_server(decoder, prompts)),
    }
    figures = {name: scores(replies) | {"replies": replies} for name, replies in methods.items()}
    print(json.dumps({"benchmark": "tool_calls", "model": model} | figures, ensure_ascii=False))
