import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding import InvalidInputError
from deliberate_decoding.core.messages import Message, alternating, read_prompt, with_system


def test_system_turns_are_gathered_at_the_start_and_text_parts_joined():
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]
    prompt = [{"role": "user", "content": parts}, {"role": "developer", "content": "Be brief."}]
    assert with_system(read_prompt(prompt), "Be kind.") == (
        Message("system", "Be kind.\n\nBe brief."),
        Message("user", "One\nTwo"),
    )


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (" \n", "empty"),
        ([], "empty"),
        ([{"role": "system", "content": "S"}], "empty"),
        (None, "not NoneType"),
        (["Hi"], "message 1"),
        ([{"role": "tool", "content": "Hi"}], "'tool'"),
        ([{"role": "user"}], "content of message 1"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "text parts"),
        ([{"role": "assistant", "content": "Hi"}], "last message"),
        ([{"role": "user", "content": "\ud83d"}], "Unicode"),
    ],
)
def test_a_bad_prompt_is_refused_with_its_cause(prompt, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_prompt(prompt)


@given(st.lists(st.sampled_from(["system", "user", "assistant"])))
def test_alternating_turns_start_with_the_user_and_keep_every_text_in_order(roles):
    turns = alternating(tuple(Message(role, str(number)) for number, role in enumerate(roles)))
    assert [turn.role for turn in turns] == (["user", "assistant"] * len(turns))[: len(turns)]
    kept = [int(word) for turn in turns for word in turn.content.split() if word.isdigit()]
    assert kept == list(range(len(roles)))
