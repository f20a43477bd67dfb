"""llama.cpp's spelling of a request, and of a turn that is continued."""

import json
from dataclasses import dataclass

from deliberate_decoding.backends.openai_server.calls import with_named_tool_alone
from deliberate_decoding.backends.openai_server.connection import Body, Connection
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.prefixes import shared_length

_MARK = "Qz"


@dataclass(frozen=True)
class Padding:
    """The white space in and after the empty thought with which a template opens a turn.

    llama.cpp leaves it out of a continued turn. The model has then never seen the form, and the text that it
    has just written is no longer cached.
    """

    within: str = ""
    after: str = ""


def padding_of(server: Connection, model_name: str) -> Padding | None:
    """None if the server closes a begun turn, as it does without a word under `--no-prefill-assistant`."""

    def rendered(*begun: Body) -> str:
        messages = [{"role": "user", "content": "Hi"}, *begun]
        body = {"model": model_name, "messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
        return str(server.fetch(f"{server.root}/apply-template", body).get("prompt", ""))

    try:
        new_turn, continued = rendered(), rendered({"role": "assistant", "content": _MARK})
    except ServerError:  # a proxy may let only OpenAI's routes through
        return Padding()
    if continued.partition(_MARK)[2].strip():
        return None
    return padding_between(new_turn, continued.removesuffix(_MARK))


def padding_between(new_turn: str, continued: str) -> Padding:
    shared = shared_length(new_turn, continued)
    own, closing_tag = new_turn[shared:], continued[shared:]
    within, found, after = own.partition(closing_tag) if closing_tag else ("", "", own)
    return Padding(within, after) if found == closing_tag and not (within + after).strip() else Padding()


def grammar(constraint: Constraint) -> Body:
    choices = " | ".join(json.dumps(choice, ensure_ascii=False) for choice in constraint.choices)
    return {"grammar": f"root ::= {choices}"} if choices else {}


def spell_shared(body: Body) -> Body:
    """What LM Studio has in common with it. It refuses a named tool, which llama.cpp takes for `auto`."""
    body = with_named_tool_alone(body)
    return {"repeat_penalty" if name == "repetition_penalty" else name: value for name, value in body.items()}


def spell(body: Body, padding: Padding | None = None) -> Body:
    *earlier, last = body["messages"]
    own: Body = {}
    if body.get("reasoning_effort") == "none":  # closes the thought of a model that has no switch
        own["reasoning_budget_tokens"] = 0
    if "reasoning_content" in last:
        own |= {"continue_final_message": "content", "add_generation_prompt": False}  # and not the thought
        last = last | {"reasoning_content": f"\n{last['reasoning_content']}\n"}
    elif last["role"] == "assistant" and padding:
        last = last | {"content": padding.after + last["content"]}
        last |= {"reasoning_content": padding.within} if padding.within else {}
    return own | spell_shared(body) | {"messages": [*earlier, last]}
