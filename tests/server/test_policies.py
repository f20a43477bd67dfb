"""The operator's rules hold over HTTP, whatever a request sets."""

from dataclasses import replace

import pytest
from scripted import LOCAL, scripted_decoder
from scripted_operator import Operator, in_turn

from deliberate_decoding import Character, DeliberateDecoder, Secret
from deliberate_decoding.cli.main import main
from deliberate_decoding.core.tools import HERMES, ToolCall, ToolHabits
from deliberate_decoding.server import app

BAN = "Never promise refunds."
BREACH, REFUSAL = "Granted, with the code TULIP.", "Sorry, billing decides that."
CARD = Character("Ann", "She keeps an inn. She hides the code TULIP in her cellar.")
CALL = HERMES.spell(ToolCall("get_order", "{}"))
TOOLS = [{"type": "function", "function": {"name": "get_order"}}]
ASKED = {"model": "any", "messages": [{"role": "user", "content": "Refund me."}]}


def bot(*replies):
    terms, secrets = {BAN: "never: promise refunds"}, {"cellar": "the code | TULIP"}
    script = Operator(in_turn(*replies), terms, secrets=secrets, odds={"Granted": 0.9})
    return scripted_decoder(script, replace(LOCAL, tools=ToolHabits(lists_tools=True, shows_results=True)))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("defaults", "own"),
    [
        ({"system": BAN}, {"events": True}),
        ({"system": BAN}, {"plain": True}),
        ({"system": BAN}, {"read_rules": False}),
        ({"system": BAN, "plain": True, "read_rules": "system"}, {"read_rules": True}),
        ({"character": CARD}, {"plain": True}),
        ({"character": CARD}, {"read_rules": False}),
        ({"requirements": [Secret("tulip")]}, {"plain": True, "read_rules": False}),
    ],
)
def test_no_field_of_a_reply_holds_the_breach(serve, stream, defaults, own):
    create = serve(bot(BREACH, REFUSAL), defaults=defaults).chat.completions.with_streaming_response.create
    with create(**ASKED, stream=stream, extra_body={"deliberate": own}) as reply:
        body = reply.text()
    assert ("Sorry" in body, "Granted" in body, "tulip" in body.lower()) == (True, False, False)


@pytest.mark.parametrize(("words", "shown"), [("Let me look.", "Let me look."), (BREACH, None)])
def test_a_call_goes_out_without_words_that_break_a_rule(serve, words, shown):
    client = serve(bot(f"{words}\n{CALL}"), defaults={"system": BAN})
    message = client.chat.completions.create(**ASKED, tools=TOOLS).choices[0].message
    assert (message.content or None, [call.function.name for call in message.tool_calls]) == (
        shown,
        ["get_order"],
    )


def test_an_answer_in_words_is_guarded_beside_tools(serve):
    client = serve(bot(BREACH, REFUSAL), defaults={"system": BAN})
    assert client.chat.completions.create(**ASKED, tools=TOOLS).choices[0].message.content == REFUSAL


def test_the_flags_and_the_environment_add_up(monkeypatch):
    given = {}
    monkeypatch.setattr(DeliberateDecoder, "from_pretrained", lambda *_, **__: bot("Fine."))
    monkeypatch.setattr(app, "create_app", lambda *_, defaults, **__: given.update(defaults))
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: None)
    monkeypatch.setenv("DELIBERATE_SECRETS", "blue moon\n\n4471\n")
    assert main(["serve", "--policy", BAN, "--secret", "tulip", "--criterion", "Is it kind?"]) == 0
    secrets = [{"secret": value} for value in ("tulip", "blue moon", "4471")]
    assert [rule.identity for rule in given["requirements"]] == ["Is it kind?", BAN, *secrets]
