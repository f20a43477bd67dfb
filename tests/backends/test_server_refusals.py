"""What servers refuse, and what they are sent in its place."""

import json
import re

import jsonschema
import pytest
from driving import write
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from deliberate_decoding import DeliberateDecoder, JsonSchema, PromptTooLongError, Regex, ServerError
from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.backends.openai_server.deltas import Delta
from deliberate_decoding.backends.openai_server.patterns import portable
from deliberate_decoding.backends.openai_server.schemas import without_the_object
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.tools import Toolbox

FUNCTIONS = tuple({"name": name, "parameters": {"type": "object"}} for name in ("weather", "time"))
NO_OBJECT = (
    """Invalid schema for {}: schema must be a JSON Schema of 'type: "object"', got 'type: "array"'."""
)
MANDATORY = "Reasoning is mandatory for this endpoint and cannot be disabled."
seeded = settings(derandomize=True, deadline=None)


class Town(BaseModel):
    name: str


def connect(server, owner="someone"):
    server.pose_as(owner)
    return DeliberateDecoder.from_server(server.url)


def backend_of(server, owner="someone"):
    return connect(server, owner).scheduler.backend


def by_openrouter(raw):
    return {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}


@pytest.mark.parametrize("raw", ["No such voice.", json.dumps({"error": {"message": "No such voice."}})])
def test_the_cause_that_openrouter_passes_on_is_quoted(server, raw):
    server.reply = lambda body: by_openrouter(raw)
    with pytest.raises(ServerError, match=r"Provider returned error: No such voice\.$"):
        write(backend_of(server), "Hi")


@pytest.mark.parametrize(
    "said",
    [
        "The decoder prompt (length 8357) is longer than the maximum model length of 8192.",
        "max_tokens must be at least 1, got -165.",
        "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
        "Multimodal prompt is too long after expanding multimodal tokens.",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
    ],
)
def test_each_wording_of_an_overflow_is_known(server, said):
    for refusal in ((400, said), by_openrouter(said)):
        server.reply = lambda body, refusal=refusal: refusal
        with pytest.raises(PromptTooLongError):
            write(backend_of(server), "Hi")


@pytest.mark.parametrize("refusal", [(400, MANDATORY), by_openrouter(MANDATORY)])
def test_reasoning_that_is_mandatory_is_kept_short(server, refusal):
    answer = {"reasoning": "Hmm.", "content": "Fine."}
    server.reply = lambda body: refusal if body.get("reasoning_effort") == "none" else answer
    assert write(backend_of(server), "Hi").text == "Fine."
    assert server.requests[-1]["reasoning_effort"] == "minimal"


@pytest.mark.parametrize("effort", [None, "high"])
def test_reasoning_is_switched_off_only_beside_tools_where_they_need_that(server, effort):
    refusal = (400, "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.")
    server.reply = lambda body: (
        refusal if "tools" in body and body.get("reasoning_effort") != "none" else "Fine."
    )
    backend = backend_of(server)
    assert write(backend, "Hi", tools=Toolbox(FUNCTIONS), effort=effort).text == "Fine."
    write(backend, "Hi", effort=effort)
    assert [body.get("reasoning_effort") for body in server.requests] == [effort, "none", effort]


@pytest.mark.parametrize("owner", ["llamacpp", "organization_owner", "someone"])
def test_a_named_tool_goes_alone_where_it_cannot_be_named(server, owner):
    refusal = (400, "Invalid tool_choice type: 'object'. Supported string values: none, auto, required")
    server.reply = lambda body: refusal if isinstance(body["tool_choice"], dict) else "Fine."
    write(backend_of(server, owner), "Hi", tools=Toolbox(FUNCTIONS, "required", "time"))
    sent = server.requests[-1]
    assert (sent["tool_choice"], [tool["function"]["name"] for tool in sent["tools"]]) == (
        "required",
        ["time"],
    )
    assert len(server.requests) == 1 + (owner == "someone")


@pytest.mark.parametrize("refused", [(True,), (True, False)])
def test_a_begun_turn_goes_on_without_thinking_where_it_must(server, refused):
    def reply(body):
        is_begun = body["messages"][-1]["role"] == "assistant"
        if is_begun and body["chat_template_kwargs"].get("enable_thinking") in refused:
            return 400, "Assistant response prefill is incompatible with enable_thinking."
        return " so good."

    server.reply, backend, thinking = reply, backend_of(server, "llamacpp"), {"enable_thinking": True}
    assert write(backend, "Hi", prefix="So far", template_variables=thinking).text == " so good."
    write(backend, "Hi", template_variables=thinking)
    assert server.requests[-1]["chat_template_kwargs"] == thinking


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (list[Town], [{"name": "Köln}"}]),
        ({"type": "integer"}, 7),
        ({"anyOf": [{"type": "string"}, {"type": "array", "items": {"$ref": "#"}}]}, ["a", ["b"]]),
    ],
)
def test_a_root_that_is_no_object_is_asked_for_within_one(server, schema, value):
    def like_openai(body):
        asked = body["response_format"]["json_schema"]["schema"]
        if asked.get("type") != "object":
            return 400, NO_OBJECT.format("response_format 'answer'")
        answer = dict.fromkeys(asked["properties"], value)
        jsonschema.validate(answer, asked)
        return json.dumps(answer, indent=1)

    server.reply = like_openai
    result = connect(server).run("Hi", requirements=JsonSchema(schema), plain=True)
    assert (json.loads(result.answer), result.requirements[0].met) == (value, True)
    assert server.requests[-1]["response_format"]["json_schema"]["strict"]


@seeded
@given(
    st.recursive(st.integers() | st.text("{} a"), lambda inner: st.dictionaries(st.text("ab"), inner)),
    st.booleans(),
    st.data(),
)
def test_that_object_is_taken_off_wherever_the_stream_is_cut(value, wrapped, data):
    text = json.dumps({"whole_answer": value} if wrapped else value)
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    pieces = [Delta(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert "".join(delta.text for delta in without_the_object(pieces)) == json.dumps(value)


def test_a_tools_parameters_are_given_their_type_where_that_is_demanded(server):
    def reply(body):
        is_typed = "type" in body["tools"][0]["function"]["parameters"]
        return "Fine." if is_typed else (400, NO_OBJECT.format("function 'time'"))

    server.reply, tools = reply, Toolbox(({"name": "time", "parameters": {"properties": {}}},))
    assert write(backend_of(server), "Hi", tools=tools).text == "Fine."


@pytest.mark.parametrize(
    ("schema", "is_strict"),
    [
        (Town, True),
        (Town.model_json_schema() | {"additionalProperties": False}, True),
        (Town.model_json_schema() | {"additionalProperties": True}, False),
        (Town.model_json_schema() | {"required": []}, False),
        ({"type": "object"}, False),
    ],
)
def test_a_schema_is_strict_unless_that_would_force_or_bar_a_key(server, schema, is_strict):
    server.reply = lambda body: '{"name": "Oslo"}'
    connect(server).run("Hi", requirements=JsonSchema(schema), plain=True)
    sent = server.requests[-1]["response_format"]["json_schema"]
    assert sent.get("strict", False) == (sent["schema"].get("additionalProperties") is False) == is_strict


def test_a_schema_that_strict_mode_refuses_goes_without_it(server):
    refusal = (400, "Invalid schema for response_format 'answer': 'minLength' is not permitted.")
    server.reply = lambda body: (
        refusal if "strict" in body["response_format"]["json_schema"] else '{"name": ""}'
    )
    assert connect(server).run("Hi", requirements=JsonSchema(Town), plain=True).requirements[0].met


def test_any_json_is_asked_for_with_no_schema_where_no_schema_can_say_that(server):
    refusal = (400, "Invalid schema for response_format 'answer': object schema missing properties.")
    server.reply = lambda body: refusal if "response_format" in body else "{}"
    assert connect(server).decode("Hi", requirements=JsonSchema({"type": "object"}), plain=True) == "{}"


PATTERNS = [
    r"(?i)да|[a-c]я?", r"a(?i:b)(?-i)c?", r"(?i)(a(?-i)b)c", r"(?i)[^a]b?", r"(?s).a?", r".a?",
    r"\w+", r"[\w-]\W?", r"[^\W\d]+", r"\p{Lu}\pL*", r"[\p{L}&&[^a]]+",
    r"(?x) a [b c]? \ ? # note", r"(?P<one>a)\x{44f}?", r"a{1,2}\-?",
]  # fmt: skip


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_means_the_same_with_no_flags_and_only_ascii_classes(pattern):
    plain, letters = portable(pattern), ["", *"abcABCдаДАяЯ1 -\n"]
    assert not re.search(r"\(\?[^:]|\\[pPwW]", plain)
    texts = {first + second + third for first in letters for second in letters for third in ("", "C")}
    ours = {text for text in texts if matches(Constraint((pattern,)), text)}
    assert {text for text in texts if re.fullmatch(plain, text, re.ASCII)} == ours != set()


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_xgrammar_is_sent_that_form(server, owner):
    server.reply = lambda body: "Я!"
    connect(server, owner).run("Hi", requirements=Regex(re.compile("я!", re.IGNORECASE)), plain=True)
    sent = server.requests[-1]
    assert sent.get("structured_outputs", sent)["regex"] == "[Яя]!"


def test_a_pattern_that_is_refused_is_only_checked(server):
    refusal = (400, "Failed to transform regex into a grammar")
    server.reply = lambda body: refusal if "structured_outputs" in body else "42"
    assert connect(server, "vllm").run("Hi", requirements=Regex(r"\d+"), plain=True).requirements[0].met
