"""The questions that the classifier spares the model, and those that it must not."""

import pytest
from scripted import ScriptedBackend, continues, drafts, scripted_decoder
from scripted_reader import Reader

from deliberate_decoding.prompts.planning import WHICH_KIND

pytestmark = pytest.mark.usefixtures("real_classifier")


@pytest.fixture
def started(monkeypatch):
    """Every request, with those that the scripted backend does not record."""
    requests, start = [], ScriptedBackend.start

    def recording(backend, key, request):
        requests.append(request)
        start(backend, key, request)

    monkeypatch.setattr(ScriptedBackend, "start", recording)
    return requests


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("Hello!", "Hello."),
        ("Привет!", "Привет."),
        ("What is the capital of France?", "Paris."),
        ("Какая столица у Франции?", "Париж."),
        ("Translate into French: The weather is nice today.", "Il fait beau."),
        ("Переведи на английский: Сегодня хорошая погода.", "It is a fine day."),
    ],
)
def test_a_plain_message_reaches_the_model_with_no_question(started, message, reply):
    assert scripted_decoder(Reader({}, reply)).decode(message) == reply
    assert [request.messages[-1].content for request in started] == [message]


@pytest.mark.parametrize(
    "message",
    [
        "Tell me how tides come about and why the moon matters more to them than the sun without commas.",
        "Erkläre die Gezeiten. Verwende dabei keine Kommas.",
    ],
)
def test_a_rule_at_the_end_of_a_long_sentence_or_in_another_language_is_still_read(message):
    result = scripted_decoder(Reader({"ommas": "no commas"}, "The moon pulls.")).run(message)
    assert [rule.met for rule in result.requirements] == [True]


@pytest.mark.parametrize("message", ["What is 17% of 2340?", "Who won the World Cup in 1998?"])
def test_the_kind_of_a_request_with_numbers_is_left_to_the_model(started, message):
    decoder = scripted_decoder(Reader({}, "That one."))
    decoder.run(message)
    assert any(continues(request, WHICH_KIND) for request in started)
    assert drafts(decoder.scheduler.backend)
