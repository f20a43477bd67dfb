import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import STRICT_TEMPLATE, tiny_tokenizer

from deliberate_decoding.backends.engine.tool_habits import tool_habits
from deliberate_decoding.core.tools import HERMES, CallForm, ToolCall, ToolHabits
from deliberate_decoding.deliberation.tools.call_text import CallReader

NAMES = ("look", "look_up", "files.read")
# In the manner of Qwen's, Llama's, and Mistral's earlier and later templates.
FORMS = [
    HERMES,
    CallForm('{"name": "', '", "parameters": ', "}"),
    CallForm('[TOOL_CALLS][{"name": "', '", "arguments": ', "}]"),
    CallForm("[TOOL_CALLS]", "[ARGS]", ""),
]
VALUES = st.text() | st.sampled_from([form.spell(ToolCall("look", "{}")) for form in FORMS]) | st.integers()
ARGUMENTS = st.dictionaries(st.sampled_from(["name", "q"]), VALUES | st.dictionaries(st.just("name"), VALUES))


def read(text, form=HERMES):
    return [(attempt.name, attempt.arguments) for attempt in CallReader(form, NAMES).attempts(text)]


@given(
    st.sampled_from(FORMS), st.lists(st.tuples(st.sampled_from(NAMES), ARGUMENTS.map(json.dumps)), max_size=3)
)
def test_calls_are_read_back_whatever_their_arguments_hold(form, calls):
    text = "\n".join(form.spell(ToolCall(*call)) for call in calls)
    assert read(text, form) == calls


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (
            '<tool_call>[{"name":"look","arguments":{}}, {"name": "x", "arguments": {}}]',
            [("look", "{}"), ("x", "{}")],
        ),
        ('Here:\n```json\n{\n  "name": "look",\n  "arguments": {}\n}\n```', [("look", "{}")]),
        ('<tool_call>{"name": "look"}</tool_call>', [("look", None)]),
        ('<tool_call>{"name": "look", "arguments": {who: {"name": "Bo"}}}', [("look", None)]),
        ("<tool_call>look(q=1)", [(None, None)]),
        ('{"name": "Bo", "arguments": ["he is tall"]}', []),
        ('{"name": "look", "age": 3}', []),
        ("A call goes in <tool_call> tags.", []),
    ],
)
def test_the_slips_of_small_models(text, calls):
    assert read(text) == calls


def habits_of(template):
    tokenizer = tiny_tokenizer(template)
    return tool_habits(
        lambda turns, variables: tokenizer.apply_chat_template(turns, tokenize=False, **variables)
    )


def template_with(call):
    calls = "{% for made in m.tool_calls %}{% set f = made.function %}" + call + "{% endfor %}"
    return (
        "{{ tools | tojson }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
        + calls
        + "<|end|>{% endfor %}"
    )


@pytest.mark.parametrize("form", FORMS)
def test_the_form_is_learnt_from_the_template(form):
    parts = [repr(form.before_name), "f.name", repr(form.before_arguments), "f.arguments | tojson"]
    call = "{{ " + " ~ ".join([*parts, repr(form.closing)]) + " }}"
    assert habits_of(template_with(call)) == ToolHabits(True, True, form)


def test_a_template_that_only_tells_how_to_call():
    assert habits_of("Use <tool_call>. " + template_with("")) == ToolHabits(True, True, HERMES)


@pytest.mark.parametrize(
    "template",
    [STRICT_TEMPLATE, template_with(""), template_with("<f={{ f.name }}><p>{{ f.arguments.key }}")],
)
def test_any_other_template_gets_the_fallback(template):
    assert habits_of(template) == ToolHabits()
