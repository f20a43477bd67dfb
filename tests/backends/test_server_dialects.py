"""Each kind of server is told apart, and is sent its own spelling of a request."""

import json
import math
import threading

import pytest
from driving import replies_to, reply_to, user, write

from deliberate_decoding import (
    DeliberateDecoder,
    InvalidInputError,
    JsonSchema,
    PromptTooLongError,
    Regex,
    ServerError,
)
from deliberate_decoding.backends.openai_server.calls import calls_in
from deliberate_decoding.backends.openai_server.turns import Turn, to_wait_for
from deliberate_decoding.core.messages import Fixed, Message
from deliberate_decoding.core.requests import UNLIMITED, Choose, Generate, Sampling
from deliberate_decoding.core.tools import Toolbox, ToolCall
from deliberate_decoding.prompts.calculation import FENCE, NEEDS_CALCULATION, PROGRAMS, RESTATE

LM_STUDIO = "organization_owner"
OWNERS = ["someone", "llamacpp", "vllm", "sglang", LM_STUDIO, "ollama"]
SHARED = {"temperature": 0.5, "top_p": 0.9, "seed": 0, "top_k": 7, "min_p": 0.1}
SHARED |= {"frequency_penalty": 0.2, "presence_penalty": -0.3}
TOOLS = Toolbox(({"name": "weather", "parameters": {"type": "object"}},))
CALLS = (
    ToolCall("weather", '{"city": "Тверь"}', "call_1"),
    ToolCall("weather", '{"city": "Oslo"}', "call_2"),
)


def connect(server, owner, **settings):
    server.pose_as(owner)
    return DeliberateDecoder.from_server(server.url, **settings)


def backend_of(server, owner, **settings):
    return connect(server, owner, **settings).scheduler.backend


@pytest.mark.parametrize("owner", OWNERS)
def test_sampling_goes_in_each_servers_spelling_and_what_was_not_given_not_at_all(server, owner):
    backend = backend_of(server, owner)
    write(backend, "Hi", sampling=Sampling(**SHARED, repetition_penalty=1.2, logit_bias={5: -100}))
    write(backend, "Hi")
    full, neutral = (body.get("options", body) for body in server.requests)
    penalty = "repeat_penalty" if owner in ("llamacpp", LM_STUDIO, "ollama") else "repetition_penalty"
    bias = {} if owner == "ollama" else {"logit_bias": {"5": -100}}
    assert {name: full[name] for name in full if full[name] != neutral.get(name)} == SHARED | bias | {
        penalty: 1.2
    }
    assert neutral.keys() & {*SHARED, penalty, "logit_bias"} == {"temperature"}


@pytest.mark.parametrize("owner", OWNERS)
def test_a_neutral_value_that_was_given_overrides_the_servers_default(server, owner):
    given = {"top_p": 1, "min_p": 0, "presence_penalty": 0, "top_k": 0}
    connect(server, owner).run("Hi", plain=True, **given)
    sent = server.requests[-1].get("options", server.requests[-1])
    assert {name: sent[name] for name in given} == given | {"top_k": -1 if owner in ("vllm", "sglang") else 0}


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [
        ("top_p", 1, "`temperature` and `top_p` cannot both be specified"),
        ("presence_penalty", 0, "No presencePenalty"),
    ],
)
def test_a_neutral_value_never_fails_a_request(server, name, value, refusal):
    server.reply = lambda body: (400, refusal) if name in body else "Fine."
    decoder = connect(server, "someone")
    assert decoder.decode("Hi", plain=True, **{name: value}) == "Fine."
    with pytest.raises(ServerError, match=refusal):
        decoder.decode("Hi", plain=True, **{name: 0.5})


@pytest.mark.parametrize("owner", ["someone", "llamacpp", "vllm", "sglang"])
def test_template_variables_are_passed_on(server, owner):
    variables = {"enable_thinking": True, "persona": "terse"}
    connect(server, owner).run("Hi", plain=True, chat_template_kwargs=variables)
    assert server.requests[-1]["chat_template_kwargs"] == variables


@pytest.mark.parametrize(
    ("owner", "fields"), [("vllm", {"structured_outputs": {"regex": r"\d+"}}), ("sglang", {"regex": r"\d+"})]
)
def test_a_pattern_is_a_constraint_where_the_server_takes_one(server, owner, fields):
    server.reply = lambda body: "42"
    assert connect(server, owner).decode("Hi", requirements=Regex(r"\d+"), plain=True) == "42"
    assert fields.items() <= server.requests[-1].items()


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang", "ollama"])
@pytest.mark.parametrize("logprobs", [None, {" fox": -0.1}])
def test_one_trial_shows_what_a_server_can_do(server, owner, logprobs):
    server.reply, server.logprobs = lambda body: " fox", logprobs
    backend = backend_of(server, owner)
    assert (backend.abilities.continues, backend.abilities.scores) == (True, bool(logprobs))
    assert len(server.requests) == 1


@pytest.mark.parametrize("told", [{"max_model_len": 512}, {"meta": {"n_ctx": 512}}])
def test_the_window_is_taken_from_the_list_of_models(server, told):
    server.models = [{"id": "fake", **told}]
    assert DeliberateDecoder.from_server(server.url).scheduler.backend.abilities.window == 512


@pytest.mark.parametrize(
    "opening",
    ["<think>\n\n</think>\n", "<think>\n\n</think>\n\n", "<think></think>\n", "<think></think>", ""],
)
def test_a_turn_that_llama_cpp_continues_begins_as_a_new_one_does(server, opening):
    def template(body):
        last = body["messages"][-1]
        if last["role"] == "user":
            return f"assistant\n{opening}"
        thought = f"<think>{last.get('reasoning_content', '')}</think>" * bool(opening)
        return f"assistant\n{thought}{last['content']}"

    server.template, server.echoes, server.reply = template, True, lambda body: " so good."
    backend = backend_of(server, "llamacpp")
    assert backend.abilities.continues
    assert write(backend, "Hi", prefix="So far").text == " so good."
    assert template(server.requests[-1]) == f"assistant\n{opening}So far"


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang"])
@pytest.mark.parametrize("said", ["", "<think>\n"])
def test_a_trial_that_only_opens_a_thought_is_not_taken_to_continue(server, owner, said):
    server.reply = lambda body: {"content": said, "finish_reason": "length"}
    assert not backend_of(server, owner).abilities.continues


def test_llama_cpp_that_closes_a_begun_turn_is_not_taken_to_continue(server):
    server.template = lambda body: "".join(f"{turn['content']}<end>" for turn in body["messages"])
    assert not backend_of(server, "llamacpp").abilities.continues


@pytest.mark.parametrize("echoes", [False, True])
def test_text_that_repeats_the_prefix_is_not_taken_for_an_echo(server, echoes):
    server.reply, server.echoes = lambda body: "[1], [2]]", echoes
    backend = backend_of(server, "vllm")
    assert backend.abilities.continues
    assert write(backend, "Hi", prefix="[").text == "[1], [2]]"


FULL = {"error": {"message": "Context size has been exceeded.", "code": 500}}


@pytest.mark.parametrize("written", ["", "One two"])
def test_drafts_that_overfill_llama_cpps_cache_together_go_on_one_by_one(server, written):
    backend, together = backend_of(server, "llamacpp"), threading.Barrier(3, timeout=30)
    assert backend.abilities.continues

    def crowded_once(body):
        if len(server.requests) > 4:
            return "One two three four five".removeprefix(written)
        together.wait()
        return FULL | {"content": written}

    server.reply = crowded_once
    drafts = replies_to(backend, *[Generate(user("Count."), 4)] * 3)
    assert [(draft.text, draft.finish) for draft in drafts] == [("One two three four", "length")] * 3
    assert [body["messages"][-1]["content"] for body in server.requests[4:]] == [written or "Count."] * 3


def test_a_request_that_is_alone_is_waited_for_and_not_tried_a_third_time(server):
    alone = Turn(Generate(user("How?"), 300), alone=True)
    assert to_wait_for(alone.request, [alone]) == to_wait_for(about("Air.", "Right?"), [alone]) == [alone]
    server.reply = lambda body: FULL
    with pytest.raises(ServerError, match="no room"):
        write(backend_of(server, "llamacpp"), "Hi")
    assert len(server.requests) == 2


def test_an_ollama_template_that_starts_a_new_turn_is_not_taken_to_continue(server):
    abilities = backend_of(server, "ollama").abilities
    assert (abilities.continues, abilities.window) == (False, 4096)


def test_ollama_is_forbidden_to_drop_messages(server):
    decoder = connect(server, "ollama")
    decoder.run("Hi")
    assert all((body["truncate"], body["shift"]) == (False, False) for body in server.requests)
    server.reply = lambda body: (400, "the input length exceeds the context length")
    with pytest.raises(PromptTooLongError):
        decoder.run("Hi")


def test_ollama_gets_a_schema_as_its_format_and_its_lines_end_only_at_line_feeds(server):
    server.reply = lambda body: '"one\x85two\u2028three"'
    answer = connect(server, "ollama").decode("Hi", requirements=JsonSchema({"type": "string"}), plain=True)
    assert json.loads(answer) == "one\x85two\u2028three"
    assert server.requests[-1]["format"] == {"type": "string"}


def test_ollama_behind_a_proxy_of_openais_routes_is_used_through_those(server):
    backend = backend_of(server, "ollama")
    server.routes = {}
    assert write(backend, "Hi").text == "A plain answer."
    assert "options" not in server.requests[-1]


@pytest.mark.parametrize(("owner", "streams"), [("someone", True), ("someone", False), ("ollama", True)])
def test_calls_of_tools_come_whole_and_go_back_as_history(server, owner, streams):
    server.reply, server.streams = lambda body: {"tool_calls": [call.as_dict() for call in CALLS]}, streams
    backend = backend_of(server, owner)
    reply = write(backend, "Weather?", UNLIMITED, tools=TOOLS)
    assert (reply.calls, reply.finish) == (CALLS, "stop")
    assert server.requests[0]["tools"] == TOOLS.tools
    assert not {"max_tokens", "num_predict"} & {*server.requests[0], *server.requests[0].get("options", ())}
    history = (*user("Weather?"), Message("assistant", "", CALLS[:1]), Message("tool", "Rain.", CALLS[:1]))
    reply_to(backend, Generate(history, 12))
    _, call, result = server.requests[-1]["messages"]
    arguments = call["tool_calls"][0]["function"]["arguments"]
    assert arguments == ({"city": "Тверь"} if owner == "ollama" else CALLS[0].arguments)
    assert result.get("tool_name") == ("weather" if owner == "ollama" else None)


def test_calls_that_share_an_index_stay_apart_and_keep_the_servers_own_fields():
    signed = [call.as_dict() | {"index": 0, "extra_content": {"signature": call.id}} for call in CALLS]
    assert calls_in(signed) == CALLS
    assert calls_in(signed)[1].extra == {"extra_content": {"signature": "call_2"}}


def test_tools_that_may_not_be_called_are_left_out_if_they_are_refused(server):
    server.reply = lambda body: (400, "Cannot use a grammar with tools.") if "tools" in body else "Fine."
    assert write(backend_of(server, "llamacpp"), "Hi", tools=Toolbox(TOOLS.functions, "none")).text == "Fine."


def about(text, question):
    return Choose((*user("Why?"), Message("assistant", text), Message("user", question)), ("Yes", "No"))


def test_a_question_waits_only_for_what_leaves_its_prompt_cached():
    text = "Because of the air. " * 9
    sibling, stranger = Turn(about(text, "One?")), Turn(about("No idea.", "One?"))
    ending, begun = (Turn(Generate(user("Why?"), 300), written) for written in (200, 20))
    earlier = [sibling, stranger, ending, begun, Turn(Generate(user("How?"), 10))]
    assert to_wait_for(about(text, "Two?"), earlier) == [sibling, ending]
    assert to_wait_for(Generate(user("Why?"), 300), earlier) == []


@pytest.mark.parametrize(("owner", "stop"), [("llamacpp", ["\n"]), ("vllm", None)])
def test_a_server_with_slots_ends_a_line_by_itself(server, owner, stop):
    write(backend_of(server, owner), "Hi", prefix="One =>", unread_after=("\n",))
    assert server.requests[-1].get("stop") == stop


def test_short_replies_to_one_list_of_examples_take_turns_and_drafts_do_not():
    examples = user(Fixed("Restate each rule. " * 20))
    first, draft = Turn(Generate(examples, 60, "One")), Generate(user("Why? " * 80), 60)
    assert to_wait_for(Generate(examples, 60, "Two"), [first]) == [first]
    assert to_wait_for(draft, [first, Turn(draft)]) == []


@pytest.mark.parametrize("owner", OWNERS)
def test_drafts_are_under_way_at_once(server, owner):
    together = threading.Barrier(3, timeout=30)
    server.reply = lambda body: f"Number {together.wait()}"
    drafts = replies_to(backend_of(server, owner), *[Generate(user("Why?"), 9)] * 3)
    assert {draft.text for draft in drafts} == {"Number 0", "Number 1", "Number 2"}


def test_questions_on_one_text_reach_a_server_with_slots_in_their_order(server):
    server.reply = lambda body: "Yes"
    questions = [about("Because of the air. " * 9, str(number)) for number in range(8)]
    replies_to(backend_of(server, "llamacpp"), *questions)
    assert [body["messages"][-1]["content"] for body in server.requests] == list("01234567")


def test_a_question_takes_one_token_unless_that_shows_no_option(server):
    server.reply, server.logprobs = lambda body: "Yes it is", {"Yes": math.log(0.6), "No": math.log(0.2)}
    backend, question = backend_of(server, "vllm"), about("Air.", "Right?")
    assert backend.abilities.scores
    assert reply_to(backend, question).shares["Yes"] == pytest.approx(0.75)
    server.reply = lambda body: "** No **"
    assert reply_to(backend, question).shares["Yes"] == pytest.approx(0.75)
    server.logprobs = {"**": 0.0}
    assert reply_to(backend, question).best == "No"
    assert [body["max_tokens"] for body in server.requests[1:]] == [1, 1, 1, 16]


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize("logprobs", [None, {"calculation": -0.1, "text": -4}])
def test_a_calculation_is_mended_everywhere(server, owner, logprobs):
    def solver(body):
        first, said = body["messages"][0]["content"], " ".join(turn["content"] for turn in body["messages"])
        server.logprobs = logprobs if first.startswith(NEEDS_CALCULATION) else None
        if first.startswith(NEEDS_CALCULATION):
            return "calculation"
        if first == PROGRAMS.job or RESTATE in said:
            return FENCE * (body["messages"][-1]["role"] == "user") + "pears = 3 + 4\nprint(pears)\n```"
        if body.get("logprobs"):
            return "A" if "pears" in first else "E"
        return "She has 7 pears." if "comes to 7" in said else "She has 3 + 4 = 8 pears."

    server.reply = solver
    result = connect(server, owner).run("Ann has 3 pears and gets 4. How many pears?", read_rules=False)
    assert (result.answer, result.verified) == ("She has 7 pears.", True)


def test_extra_fields_join_ours_and_cannot_replace_a_requests_own(server):
    extra = {"chat_template_kwargs": {"persona": "terse"}, "cache_salt": "mine"}
    backend = backend_of(server, "vllm", extra_body=extra, extra_headers={"authorization": "Token mine"})
    write(backend, "Hi")
    list(backend.relay({"messages": [{"role": "user", "content": "Hi"}]}))
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False, "persona": "terse"}
    assert [body["cache_salt"] for body in server.requests] == ["mine"] * 2
    assert [headers.get_all("authorization") for headers in server.headers] == [["Token mine"]] * 2
    for wrong in ({"messages": []}, {"odd": {1, 2}}, ["field"]):
        with pytest.raises(InvalidInputError, match="extra_body"):
            connect(server, "vllm", extra_body=wrong)


def test_ollamas_own_fields_can_be_given(server):
    write(backend_of(server, "ollama", extra_body={"options": {"num_ctx": 9000}, "keep_alive": "1h"}), "Hi")
    assert server.requests[0]["options"] == {"temperature": 0, "num_predict": 12, "num_ctx": 9000}
    assert server.requests[0]["keep_alive"] == "1h"


def test_openais_fields_among_the_extra_ones_are_spelled_for_ollama(server):
    extra = {"stop": "END", "response_format": {"type": "json_object"}}
    write(backend_of(server, "ollama", extra_body=extra), "Hi")
    assert (server.requests[0]["options"]["stop"], server.requests[0]["format"]) == (["END"], "json")


def test_questions_behind_a_draft_are_never_sent_once_they_are_dropped(server):
    backend = backend_of(server, "llamacpp")
    backend.start(0, Generate(user("Why?"), 20))
    backend.start(1, about("Air.", "Right?"))
    while not any(chunk.finish for _, chunk in backend.step()):
        pass
    backend.cancel(0)
    backend.cancel(1)
    write(backend, "Next")
    assert [body["messages"][-1]["content"] for body in server.requests] == ["Why?", "Next"]
