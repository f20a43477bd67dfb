"""The shapes in which servers send a reply."""

import json

import pytest
from driving import reply_to, user, write
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.backends.openai_server import unopened
from deliberate_decoding.backends.openai_server.calls import calls_in
from deliberate_decoding.backends.openai_server.deltas import Delta, without_half_characters
from deliberate_decoding.core.requests import Choose, Generate
from deliberate_decoding.core.tools import ToolCall

THOUGHT = "Hmm, let me see. " * 30
ANSWER = "Air scatters short waves."
seeded = settings(derandomize=True, deadline=None)


def connect(server, owner="someone"):
    server.pose_as(owner)
    return DeliberateDecoder.from_server(server.url)


def backend_of(server, owner="someone"):
    return connect(server, owner).scheduler.backend


def ending_with(server, delta):
    server.reply = lambda body: ""
    server.last_event = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
    return write(backend_of(server), "Hi")


def in_pieces(data, text):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


@pytest.mark.parametrize(
    "other",
    [
        {"type": "reference", "reference_ids": [1]},
        {"type": "thinking", "thinking": "Hmm."},
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]},
    ],
)
def test_content_may_be_a_list_of_parts(server, other):
    reply = ending_with(server, {"content": [other, {"type": "text", "text": "It is"}, " so."]})
    assert reply.text == "It is so."
    assert bool(reply.usage.reasoning_tokens) == (other["type"] != "reference")


@pytest.mark.parametrize("arguments", [{"city": "Тверь"}, {}])
def test_arguments_may_be_an_object(server, arguments):
    call = {"index": 0, "function": {"name": "weather", "arguments": arguments}}
    [made] = ending_with(server, {"tool_calls": [call]}).calls
    assert json.loads(made.arguments) == arguments


@seeded
@given(
    st.lists(st.tuples(st.sampled_from("fg"), st.dictionaries(st.text("a{}"), st.text('{}"😀'))), max_size=4),
    st.sampled_from([{"index": 0}, {}]),
    st.booleans(),
    st.data(),
)
def test_calls_with_no_ids_and_one_index_stay_apart(made, index, repeats_the_name, data):
    calls = tuple(ToolCall(name, json.dumps(arguments, ensure_ascii=False)) for name, arguments in made)
    pieces = []
    for call in calls:
        first, *later = in_pieces(data, call.arguments)
        named = {"name": call.name} if repeats_the_name else {}
        pieces += [index | {"function": {"name": call.name, "arguments": first}}]
        pieces += [index | {"function": named | {"arguments": text}} for text in later if text]
    assert calls_in(pieces) == calls


def test_a_tool_with_no_arguments_may_be_called_twice():
    assert calls_in([{"index": 0, "function": {"name": "roll"}}] * 2) == (ToolCall("roll", "{}"),) * 2


@seeded
@given(st.text("a😀🎉", max_size=6), st.data())
def test_an_emoji_may_be_cut_in_half_anywhere(text, data):
    units = text.replace("😀", "\ud83d\ude00").replace("🎉", "\ud83c\udf89")
    pieces = in_pieces(data, units)
    deltas = list(without_half_characters(Delta(piece, piece) for piece in pieces))
    assert "".join(delta.text for delta in deltas) == "".join(delta.thought for delta in deltas) == text
    [call] = calls_in({"index": 0, "function": {"arguments": piece}} for piece in ['"', *pieces, '"'])
    assert call.arguments == f'"{text}"'


@pytest.mark.parametrize(("last", "text"), [("\ude00!", "Hi 😀!"), ("!", "Hi \ufffd!"), ("", "Hi \ufffd")])
def test_no_half_of_an_emoji_reaches_the_answer(server, last, text):
    server.reply = lambda body: "Hi \ud83d"
    server.last_event = {"choices": [{"delta": {"content": last}, "finish_reason": "stop"}]}
    assert connect(server).decode("Hi", plain=True) == text


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(unopened, "GLIMPSE_SECONDS", 60)


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("habit", [{}, {"streams": False}])
@pytest.mark.parametrize("gap", ["\n</think>\n\n", "</think>"])
def test_a_thought_may_have_only_its_closing_tag(server, habit, gap):
    vars(server).update(habit, reply=lambda body: THOUGHT + gap + ANSWER)
    decoder = connect(server, "vllm")
    for limit in (None, 20):
        result = decoder.run("Why?", plain=True, max_tokens=limit)
        assert (result.answer, result.finish_reason) == (ANSWER, "stop")
        assert result.usage.reasoning_tokens > 100


def test_a_first_question_finds_such_a_thought_however_slow_it_is(server, monkeypatch):
    monkeypatch.setattr(unopened, "GLIMPSE_SECONDS", 0)
    server.reply = lambda body: f"{THOUGHT}</think>\n\nNo"
    backend = backend_of(server)
    assert reply_to(backend, Choose(user("Well?"), ("Yes", "No"))).best == "No"
    assert write(backend, "Well?", 5).text == "No"
    server.reply = lambda body: ANSWER
    assert [write(backend, "Well?", 5).text for _ in range(2)] == [ANSWER] * 2
    assert server.requests[-1]["max_tokens"] == 5


def template_with(opening):
    return lambda body: f"Use <think>.\n{body['messages'][0]['content']}\nassistant\n{opening(body)}"


def test_vllms_template_tells_of_such_a_thought_before_any_reply(server, monkeypatch):
    monkeypatch.setattr(unopened, "GLIMPSE_SECONDS", 0)
    server.template, decoder = template_with(lambda body: "<think>\n"), connect(server, "vllm")
    for said in (f"{THOUGHT}</think>{ANSWER}", ANSWER, f"{THOUGHT}</think>{ANSWER}"):
        server.reply = lambda body, said=said: said
        assert decoder.decode("Why?", plain=True, max_tokens=20) == ANSWER


def test_and_of_none_where_thinking_is_switched_off(server, monkeypatch):
    def thinks(body):
        return body["chat_template_kwargs"]["enable_thinking"]

    monkeypatch.setattr(unopened, "GLIMPSE_SECONDS", 0)
    server.template = template_with(lambda body: "<think>\n" + "</think>\n" * (not thinks(body)))
    server.reply = lambda body: f"{THOUGHT}</think>" * thinks(body) + ANSWER
    decoder = connect(server, "vllm")
    assert decoder.decode("Why?", plain=True, max_tokens=2) == "Air scatters"
    assert server.requests[-1]["max_tokens"] == 2
    assert decoder.decode("Why?", plain=True, chat_template_kwargs={"enable_thinking": True}) == ANSWER


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("What does </think> do?", "The tag </think> ends a thought."),
        ("How does a thought end?", "With `</think>`, as a rule."),
        ("Show a thought.", "Like <think>this</think> one."),
    ],
)
def test_a_tag_that_is_spoken_of_ends_no_thought(server, prompt, said):
    server.reply = lambda body: said
    assert write(backend_of(server), prompt).text == said


def test_a_first_reply_that_stalls_is_passed_on_as_far_as_it_came(server):
    server.stalls_after, backend, text = 2, backend_of(server), ""
    backend.start(0, Generate(user("Hi"), 12))
    while len(text.split()) < 2:
        text += "".join(chunk.text for _, chunk in backend.step())
    backend.cancel(0)
    assert text == "A plain"


@pytest.mark.parametrize("echoes", [False, True])
@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang", "ollama"])
@pytest.mark.parametrize(
    ("prefix", "sent", "said", "text"),
    [
        ("The capital is ", "The capital is", " Rome.", "Rome."),
        ("The capital is \t ", "The capital is", " Rome.", "Rome."),
        ("if x:\n    ", "if x:\n", "        pass", "    pass"),
        ("The capital is", "The capital is", " Rome.", " Rome."),
    ],
)
def test_a_begun_turn_goes_without_its_last_spaces(server, owner, echoes, prefix, sent, said, text):
    server.reply, server.echoes = lambda body: said, echoes
    assert write(backend_of(server, owner), "Hi", prefix=prefix).text == text
    assert server.requests[-1]["messages"][-1]["content"] == sent


@pytest.mark.parametrize(
    ("prefix", "said", "whole"),
    [
        ("One.\n\n", "\n\nTwo.", "One.\n\nTwo."),
        ("One.\n\n", " Two.", "One.\n\nTwo."),
        ("One.\n", "\n\nTwo.", "One.\n\nTwo."),
        ("if x:\n  ", "\n    pass", "if x:\n    pass"),
        ("if x:\n", "    pass", "if x:\n    pass"),
    ],
)
def test_line_breaks_that_vllm_trimmed_are_not_written_twice(server, prefix, said, whole):
    server.reply = lambda body: said
    assert prefix + write(backend_of(server, "vllm"), "Hi", prefix=prefix).text == whole
