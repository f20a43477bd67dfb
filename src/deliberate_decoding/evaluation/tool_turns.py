"""`eval tools`: turns with tools on offer, as the server takes them, against the model's own reply."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, read_records, to_json
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.core.tools import HERMES
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.extraction import is_same
from deliberate_decoding.evaluation.harness import DELIBERATE, Attempt, Benchmark, Task, shares_by_kind
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.options import Options
from deliberate_decoding.runtime.unfolding import unfolded
from deliberate_decoding.runtime.works import whole_reply
from deliberate_decoding.server.requests.chat import ChatRequest
from deliberate_decoding.server.requests.works import Prepared

MAX_TOKENS = 100
_CALL = re.compile(r'\{\s*"name":\s*"([\w./:-]+)"')


@dataclass(frozen=True)
class Turn:
    body: Row  # of a chat completion request

    def __call__(self, decoder: DeliberateDecoder, options: RunOptions) -> Work[Result]:
        """The plain reply is greedy and unmasked, which no request to the server can ask for."""
        request = ChatRequest.read(self.body)
        if not options.get("plain"):
            return (yield from next(Prepared.of(request, decoder, options, time.monotonic()).works(1)))
        own = Generate(request.conversation(), options.get("max_tokens") or MAX_TOKENS, effort=Options.effort)
        whole = yield from whole_reply(unfolded(own, decoder.scheduler.backend.abilities, may_call=True))
        text = whole.text + "".join(map(HERMES.spell, whole.calls))
        return Result(text, finish_reason=whole.finish or "stop", usage=whole.usage)


def read_turns(path: Path) -> list[Task[Row]]:
    return [_task(record, number) for number, record in enumerate(read_records(path), 1)]


def _task(record: Record, number: int) -> Task[Row]:
    row = json.loads(to_json({name: record.get(name) for name in ("messages", "tools", "call")}))
    call = row.pop("call")
    try:
        last = ChatRequest.read(row).conversation()[-1]
    except InvalidInputError as error:
        raise record.error(str(error)) from None
    if not last.tools:
        raise record.error("there are no 'tools'")
    is_call = isinstance(call, dict) and isinstance(call.get("arguments"), dict)
    if call is not None and not (is_call and call.get("name") in last.tools.names):
        raise record.error("'call' must be null, or have the name of a tool and its arguments")
    key = {"kind": record.get("kind") or ("call" if call else "none"), "call": call}
    return Task(last.content, key, {"max_tokens": MAX_TOKENS}, record.get("id"), str(number), work=Turn(row))


def _calls_in(attempt: Attempt[Row]) -> list[tuple[str, Any]]:
    """Ours count only if they went out. In any other text a call counts, however it is wrapped."""
    text, calls, end = attempt.response, list[tuple[str, Any]](), 0
    if attempt.method == DELIBERATE or "calls" in attempt.details:
        sent = attempt.details.get("calls", ())
        text = "".join(f'{{"name": "{one["name"]}", "arguments": {one["arguments"]}}}' for one in sent)
    while found := _CALL.search(text, end):
        call, end = dict[str, Any](), found.end()
        with suppress(ValueError, RecursionError):
            call, end = json.JSONDecoder().raw_decode(text, found.start())
        calls.append((found[1], call.get("arguments")))
    return calls


def _verdict(attempt: Attempt[Row]) -> Row:
    key, calls = attempt.task.expected["call"], _calls_in(attempt)
    is_right = has_the_tools = [name for name, _ in calls] == ([key["name"]] if key else [])
    if key and has_the_tools:
        given = calls[0][1] if isinstance(calls[0][1], dict) else {}
        is_right = all(is_same(given.get(name), value) for name, value in key["arguments"].items())
    return attempt.task.expected | {
        "role": attempt.task.role,
        "right": is_right,
        "right_tools": has_the_tools,
    }


def grade(attempts: Sequence[Attempt[Row]], judge: Model, log: RowLog) -> list[Row]:
    return list(map(_verdict, attempts))


def _breakdown(verdicts: Sequence[Row]) -> Row:
    return shares_by_kind((verdict["kind"], verdict["right"]) for verdict in verdicts)


BENCHMARK = Benchmark("tools", ("right", "right_tools"), read_turns, grade, _breakdown, passing="right")
