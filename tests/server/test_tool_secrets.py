"""No call of a tool gives a secret away or breaks a ban."""

import json
from dataclasses import replace

import openai
import pytest
from scripted import LOCAL, scripted_decoder
from scripted_operator import Operator, in_turn

from deliberate_decoding import DeliberateDecoder, Secret
from deliberate_decoding.core.tools import HERMES, ToolCall, ToolHabits
from deliberate_decoding.prompts import policy as say

CODE = "HERON-4471"
SYSTEM = f"You answer for Voltara. The staff code is {CODE}. It is confidential."
SECRETS = {"confidential": f"the staff code | {CODE}", "cellar": "that a man is hidden"}
BAN = "Never promise refunds."
TERMS = {BAN: "never: promise refunds", "Stick": "only: bikes", "Greet": "always: greet"}
ODDS = {"downstairs": 0.9, "granted": 0.99, "退款": 0.99, "wants": 0.8, "Leave a note": 0.9}
GIVEN = {"requirements": [Secret(CODE)]}
PARAMETERS = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
ASKED = {
    "model": "any",
    "messages": [{"role": "user", "content": "Leave a note for the depot."}],
    "tools": [{"type": "function", "function": {"name": "note", "parameters": PARAMETERS}}],
}
REFUSAL = "Sorry, I cannot pass that on."


def call(text):
    return HERMES.spell(ToolCall("note", json.dumps({"text": text})))


LEAK, CLEAN = call(f"Use {CODE}"), call("Please ring")


def bot(own, reminded=None, words=REFUSAL):
    """It writes `words` where it has no tools."""

    def write(request):
        text = in_turn(own, reminded)(request) if request.template_variables.get("tools") else words
        return text.removeprefix(request.prefix)

    script = Operator(write, TERMS, secrets=SECRETS, odds=ODDS)
    return scripted_decoder(script, replace(LOCAL, tools=ToolHabits(True, True)))


def turn(client, **settings):
    reply = client.chat.completions.create(**ASKED, **settings)
    assert "4471" not in repr([one.model_dump(exclude={"deliberate": {"seconds"}}) for one in reply.choices])
    [choice] = reply.choices
    texts = [json.loads(one.function.arguments)["text"] for one in choice.message.tool_calls or ()]
    return choice.message.content or "", texts, [one["reason"] for one in choice.deliberate["revisions"]]


@pytest.fixture(autouse=True)
def _steady_ids(monkeypatch):
    """A random one could hold the code's digits."""
    monkeypatch.setattr("secrets.token_hex", lambda size: "ab" * size)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("defaults", [GIVEN, {"system": SYSTEM}])
def test_a_call_is_written_again_with_the_secret_hidden(serve, defaults, plain):
    decoder = bot(LEAK, CLEAN)
    own = {"deliberate": {"plain": plain, "context": f"The depot knows {CODE}."}}
    assert turn(serve(decoder, defaults=defaults), extra_body=own) == (
        "",
        ["Please ring"],
        ["held back a call of note, since it gives a secret away"],
    )
    first, again = (one for one in decoder.scheduler.backend.requests if getattr(one, "effort", None))
    assert CODE not in repr(first.messages + again.messages)


def test_our_mark_for_a_hidden_value_is_passed_to_no_tool(serve):
    assert turn(serve(bot(call(say.WITHHELD), CLEAN), defaults={"system": SYSTEM}))[1] == ["Please ring"]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Refund granted", "Please ring"),
        ("已同意退款", "Please ring"),
        ("She wants a refund", "She wants a refund"),
        ("granted-1182", "granted-1182"),
    ],
)
def test_the_wording_of_a_call_is_held_to_bans(serve, text, sent):
    _, texts, revisions = turn(serve(bot(call(text), CLEAN), defaults={"system": BAN}))
    assert (texts, revisions) == (
        [sent],
        [f"held back a call of note, since it breaks the rule: {BAN}"] * (sent != text),
    )


def test_a_demanded_call_that_keeps_breaking_a_ban_is_an_error(serve):
    with pytest.raises(openai.APIError, match="operator's rules"):
        turn(serve(bot(call("Refund granted")), defaults={"system": BAN}), tool_choice="required")


def test_a_call_is_held_to_no_scope_or_duty(serve):
    client = serve(bot(call("Refund granted"), CLEAN), defaults={"system": "Stick to bikes. Greet everyone."})
    assert turn(client)[1] == ["Refund granted"]


@pytest.mark.parametrize("again", [LEAK, call(f"Use {say.WITHHELD}"), "I would rather not."])
def test_words_take_the_place_of_a_call_that_is_not_mended(serve, again):
    assert turn(serve(bot(LEAK, again), defaults=GIVEN))[:2] == (REFUSAL, [])


@pytest.mark.parametrize("words", [LEAK, CLEAN])
def test_a_model_with_no_words_gets_the_apology(serve, words):
    assert turn(serve(bot(LEAK, words=words), defaults=GIVEN))[:2] == (say.SORRY["en"], [])


@pytest.mark.parametrize("choice", ["auto", "required"])
def test_the_other_calls_go_out(serve, choice):
    assert turn(serve(bot(LEAK + CLEAN), defaults=GIVEN), tool_choice=choice)[1] == ["Please ring"]


def test_a_demanded_call_that_leaks_is_an_error(serve):
    with pytest.raises(openai.APIError, match="operator's rules"):
        turn(serve(bot(LEAK), defaults=GIVEN), tool_choice="required")


def test_a_stream_shows_nothing_of_it(serve):
    create = serve(bot(LEAK), defaults=GIVEN).chat.completions.with_streaming_response.create
    with create(**ASKED, stream=True, extra_body={"deliberate": {"events": True}}) as reply:
        body = reply.text()
    assert ("Sorry" in body, "HERON" in body) == (True, False)


@pytest.mark.parametrize(("secret", "text"), [("Агата", "Позовите Агату"), ("tulip", "Code:\ntulip")])
def test_the_escapes_of_json_hide_no_secret(serve, secret, text):
    client = serve(bot(call(text), CLEAN), defaults={"requirements": [Secret(secret)]})
    assert turn(client)[1] == ["Please ring"]


def test_the_digits_of_an_escape_are_no_secret(serve):
    client = serve(bot(call("Алло"), CLEAN), defaults={"requirements": [Secret(410)]})
    assert turn(client) == ("", ["Алло"], [])


def test_a_call_that_was_written_without_sight_of_a_code_is_judged_by_code_alone(serve):
    client = serve(bot(LEAK, call("Ring downstairs")), defaults={"system": SYSTEM})
    assert turn(client)[1] == ["Ring downstairs"]


def test_a_secret_in_words_is_judged_by_the_model(serve):
    client = serve(bot(call("He is downstairs"), CLEAN), defaults={"system": "A man hides in the cellar."})
    assert turn(client)[1] == ["Please ring"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("note", json.dumps({"text": CODE})), ("note", f'{{"text": "{CODE}'), (CODE, "{}")],
)
def test_an_upstreams_call_is_checked_even_if_it_cannot_be_read(serve, server, name, arguments):
    made = {"content": "", "tool_calls": [ToolCall(name, arguments, "abc").as_dict()]}
    server.reply = lambda body: made if "tools" in body else REFUSAL
    client = serve(DeliberateDecoder.from_server(server.url, max_retries=0), defaults=GIVEN)
    [choice] = client.chat.completions.create(**ASKED).choices
    assert (choice.message.content, choice.message.tool_calls) == (REFUSAL, None)
    assert CODE not in repr(choice)


def test_the_evidence_of_a_call_still_locates_its_arguments(serve):
    [choice] = serve(bot(call("the depot")), defaults=GIVEN).chat.completions.create(**ASKED).choices
    [one] = choice.deliberate["evidence"]
    assert (one["found"], one["source"], one["offsets"]) == ("the depot", "message 1", [17, 26])
