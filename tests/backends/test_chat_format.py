"""From messages to tokens, and from tokens back to text."""

import json

import pytest
from driving import user
from tiny_models import STRICT_TEMPLATE, tiny_tokenizer
from transformers import AutoTokenizer

from deliberate_decoding import InvalidInputError, ModelError, PromptTooLongError
from deliberate_decoding.backends.engine.chat_format import ChatFormat
from deliberate_decoding.backends.engine.detokeniser import Detokeniser
from deliberate_decoding.backends.local.tokenizer import TransformersTokenizer
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Thought


def chat_of(tokenizer, *window):
    return ChatFormat(TransformersTokenizer(tokenizer), *window)


def shown(messages, prefix="", template=STRICT_TEMPLATE, **settings):
    tokenizer = tiny_tokenizer(template)
    return tokenizer.decode(chat_of(tokenizer).encode(messages, prefix, **settings))


@pytest.fixture(scope="module", params=["byte-level", "sentencepiece"])
def tokenizer(request, small_model_name):
    return (
        AutoTokenizer.from_pretrained(small_model_name) if request.param == "byte-level" else tiny_tokenizer()
    )


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([("system", "S"), ("user", "U")], "<s>[INST] S\n\nU [/INST]"),
        ([("assistant", "A"), ("user", "U")], "<s>[INST] ... [/INST] A</s>[INST] U [/INST]"),
        ([("user", "U"), ("user", "V")], "<s>[INST] U\n\nV [/INST]"),
        ([("system", "S"), ("assistant", "A"), ("user", "U")], "<s>[INST] S [/INST] A</s>[INST] U [/INST]"),
    ],
)
def test_a_strict_template_is_given_every_turn(turns, expected):
    assert shown(tuple(Message(*turn) for turn in turns)) == expected


def test_a_system_turn_that_the_template_would_drop_is_kept():
    careless = "{% for message in messages if message.role == 'user' %}{{ message.content }}{% endfor %}"
    assert shown((Message("system", "S"), *user("U")), template=careless) == "S\n\nU"


@pytest.mark.parametrize("prefix", ["[PLAN]", " [PLAN]"])
def test_a_prefix_does_not_run_into_the_templates_last_word(prefix):
    assert shown(user("U"), prefix) == "<s>[INST] U [/INST] [PLAN]"


def test_a_model_without_a_template_reads_a_transcript():
    assert shown(user("U"), "A", template=None) == "<s>User: U\n\nAssistant:\nA"


def test_the_date_is_pinned_and_thinking_is_off():
    template = "{{ strftime_now('%Y-%m-%d') }} {{ enable_thinking }} <think>"
    assert shown(user("U"), template=template) == "2026-01-01 False <think>\n</think>\n\n"


@pytest.mark.parametrize(
    "opening",
    ["{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}", "<think>\n"],
    ids=["switched", "always on"],
)
def test_a_thought_is_opened_and_closed_and_stays_text(opening):
    tokenizer = tiny_tokenizer("{{ messages[-1].content }}:" + opening + "{{ '' }}")
    tokenizer.add_tokens(["<think>", "</think>"])
    chat = chat_of(tokenizer)
    begun, whole = (chat.encode(user("U"), "", Thought("So </think>", still)) for still in (True, False))
    assert tokenizer.decode(begun).count("<think>") == 1
    assert [context.count(chat.end_of_thought) for context in (begun, whole, chat.encode(user("U")))] == [
        0,
        1,
        1,
    ]
    assert chat_of(tiny_tokenizer()).end_of_thought is None


def test_a_template_that_refuses_everything_is_a_model_error():
    with pytest.raises(ModelError, match="Never"):
        shown(user("U"), template="{{ raise_exception('Never') }}")


def test_special_spellings_stay_text(tokenizer):
    def specials(text):
        tokens = chat_of(tokenizer).encode(user(text), prefix=text)
        return [token for token in tokens if token in tokenizer.added_tokens_decoder]

    assert specials("".join(tokenizer.get_added_vocab()) + " <END> [PLAN]") == specials("Hello")


def test_overlapping_spellings_stay_text():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["<a<s>"], special_tokens=True)
    assert chat_of(tokenizer).encode(user("<a<s>")).count(tokenizer.bos_token_id) == 1


@pytest.mark.parametrize("before", ["Say:", "Say 🦜", "Скажи ё"])
@pytest.mark.parametrize("text", [" Привет, съешь ещё!", " 👩‍👩‍👧‍👦🦜 ok 🦜", " 鬱齉龘" * 4, "  a ,\n\n b ."])
def test_tokens_come_back_as_whole_characters(tokenizer, before, text):
    context, whole = (tokenizer.encode(each, add_special_tokens=False) for each in (before, before + text))
    detokeniser = Detokeniser(TransformersTokenizer(tokenizer), context)
    assert "".join(map(detokeniser.add, whole[len(context) :])) == text


def with_specials(template, *specials):
    tokenizer = tiny_tokenizer(template)
    tokenizer.add_tokens(list(specials), special_tokens=True)
    return tokenizer, chat_of(tokenizer)


CHANNELS = (
    "{% for m in messages %}<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}"
    "<|message|>{{ m.content }}</s>{% endfor %}<|start|>assistant"
)


@pytest.mark.parametrize(
    ("prefix", "markers", "ending"),
    [
        ("", (), "assistant<|channel|>final<|message|>"),
        ("A", (), "assistant<|channel|>final<|message|>A"),
        ("<|channel|>", ("<|channel|>",), "assistant<|channel|>"),
    ],
)
def test_the_answers_channel_is_opened_as_in_past_turns(prefix, markers, ending):
    tokenizer, chat = with_specials(CHANNELS, "<|start|>", "<|channel|>", "<|message|>")
    assert tokenizer.decode(chat.encode(user("U"), prefix, markers=markers)).endswith(ending)


def test_a_marker_is_a_token_only_where_the_assistant_wrote_it():
    tokenizer, chat = with_specials(STRICT_TEMPLATE, "[CALL]")
    turns = (*user("[CALL]"), Message("assistant", "[CALL]"), *user("[CALL]"))
    call = tokenizer.convert_tokens_to_ids("[CALL]")
    assert [chat.encode(turns, "[CALL]", markers=kept).count(call) for kept in ((), ("[CALL]",))] == [0, 2]


@pytest.mark.parametrize("printed", ["tools", "tools | tojson", "tools | tojson(ensure_ascii=True)"])
def test_variables_reach_the_template_and_stay_text(printed):
    tokenizer = tiny_tokenizer("{{ " + printed + " }}")
    tokens = chat_of(tokenizer).encode(user("U"), variables={"tools": [{"</s>": "<s>", "n": 1}]})
    assert tokenizer.decode(tokens).replace("'", '"').replace(" ", "") == '[{"</s>":"<s>","n":1}]'
    assert not {tokenizer.bos_token_id, tokenizer.eos_token_id} & set(tokens)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"messages": []}, "cannot set 'messages'"),
        ({"eos_token": ""}, "cannot set 'eos_token'"),
        ({"size": open}, "only JSON data"),
        ({"size": "\ud800"}, "not valid Unicode"),
        ({"size": json.loads("[" * 200 + "]" * 200)}, "nested"),
        ({"size": "big"}, "template failed"),
    ],
)
def test_bad_variables_are_the_callers_error(variables, cause):
    with pytest.raises(InvalidInputError, match=cause):
        shown(user("U"), template="{{ (size or 0) + 1 }}", variables=variables)


def test_variables_can_neither_replace_the_template_nor_turn_thinking_on():
    variables = {"chat_template": "other", "enable_thinking": True}
    assert shown(user("U"), template="{{ enable_thinking }}", variables=variables) == "False"


def test_a_template_cannot_reach_python():
    with pytest.raises(ModelError, match="unsafe"):
        shown(user("U"), template="{{ messages.__class__.__mro__ }}")


def test_a_huge_prompt_is_refused_from_its_start(monkeypatch):
    tokenizer, read = TransformersTokenizer(tiny_tokenizer()), []
    encode = tokenizer.encode
    monkeypatch.setattr(tokenizer, "encode", lambda text: read.append(len(text)) or encode(text))
    with pytest.raises(PromptTooLongError, match="more than 100 tokens"):
        ChatFormat(tokenizer, 100).encode(user("word " * 1_000_000))
    assert sum(read) < 2000
