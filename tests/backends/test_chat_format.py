"""From messages to tokens, and from tokens back to text."""

import pytest
from driving import user
from tiny_models import STRICT_TEMPLATE, tiny_tokenizer
from transformers import AutoTokenizer

from deliberate_decoding import ModelError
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
