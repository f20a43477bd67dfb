"""Ordinary requests, as clients' own source builds them."""

import pytest
from scripted import scripted_decoder

PLAIN = {"deliberate": {"plain": True}}
REFUSAL = "I cannot help with that."


def user(text):
    return {"role": "user", "content": text}


@pytest.mark.filterwarnings("ignore:deprecated")
@pytest.mark.parametrize("stop", [["\n", ""], ["", "\n", None]])
def test_an_empty_stop_text_beside_real_ones_is_left_out(serve, stop):
    client = serve(scripted_decoder(lambda request: "One.\nTwo."))
    settings = {"model": "any", "stop": stop, "extra_body": PLAIN}
    assert (
        client.chat.completions.create(messages=[user("Hi")], **settings).choices[0].message.content == "One."
    )
    assert client.completions.create(prompt="Hi", **settings).choices[0].text == "One."


@pytest.mark.parametrize(
    "said", [{"content": [{"type": "refusal", "refusal": REFUSAL}]}, {"content": None, "refusal": REFUSAL}]
)
def test_a_refusal_in_the_history_is_what_the_assistant_said(serve, said):
    decoder = scripted_decoder(lambda request: "Fine.")
    client, history = serve(decoder), [user("Hi"), {"role": "assistant"} | said, user("Why?")]
    client.chat.completions.create(model="any", messages=history, extra_body=PLAIN)
    client.responses.create(model="any", input=history, extra_body=PLAIN)
    assert [request.messages[1].content for request in decoder.scheduler.backend.requests] == [REFUSAL] * 2


def test_a_clients_own_metadata_is_ignored(serve):
    own = {"client_metadata": {"window": "1"}, "stream_options": {"reasoning_summary_delivery": "sequential"}}
    responses = serve(scripted_decoder(lambda request: "Fine.")).responses
    assert responses.create(model="any", input="Hi", extra_body=PLAIN | own).output_text == "Fine."


def test_a_top_k_of_minus_one_turns_it_off_whatever_the_default(serve):
    decoder = scripted_decoder(lambda request: "Fine.")
    serve(decoder).chat.completions.create(
        model="any", messages=[user("Hi")], temperature=1, extra_body=PLAIN | {"top_k": -1}
    )
    assert [request.sampling.top_k for request in decoder.scheduler.backend.requests] == [0]
