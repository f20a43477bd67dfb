"""A small request waits for nothing."""

from dataclasses import replace

import pytest
from scripted import LOCAL, Author, continues, drafts, is_taught, scripted_decoder
from scripted_reader import Reader

from deliberate_decoding import Text
from deliberate_decoding.prompts.calculation import NEEDS_CALCULATION, PROGRAMS
from deliberate_decoding.task import Kind

BATCHING = replace(LOCAL, batches=True)
FACT = "The capital of Peru is Lima. It lies on the coast."


def pieces(prompt, text=FACT, **options):
    events = scripted_decoder(Author(text, kind=Kind.BRIEF)).stream(prompt, **options)
    return [event.text for event in events if isinstance(event, Text)]


def test_the_draft_begins_before_any_question_and_is_written_once():
    decoder = scripted_decoder(Author(FACT, kind=Kind.BRIEF), BATCHING)
    result, backend = decoder.run("What is the capital of Peru?"), decoder.scheduler.backend
    assert result.answer == FACT
    assert drafts(backend) == backend.requests[:1]
    assert (result.usage.completion_tokens, result.usage.reasoning_tokens) == (len(FACT.split()), 0)


def test_a_draft_that_the_questions_outdate_is_dropped_and_counted():
    def run(abilities):
        author = Author(lambda request: "Told." if "words" in request.messages[-1].content else FACT)
        decoder = scripted_decoder(author, abilities)
        result = decoder.run("Describe Peru.", max_tokens=200)
        assert (result.answer, decoder.scheduler.backend.open) == ("Told.", {})
        return result.usage

    assert run(BATCHING).prompt_tokens > run(LOCAL).prompt_tokens


def test_the_first_sentence_comes_word_by_word():
    said = pieces("What is the capital of Peru?")
    assert (said[:2], said[-1], "".join(said)) == (["The", " capital"], " It lies on the coast.", FACT)


def test_it_waits_where_it_may_turn_out_to_be_a_sum():
    assert pieces("What was the capital of Peru in 1900?")[0] == "The capital of Peru is Lima."


@pytest.mark.parametrize(
    "text", ["Use this:\n\n```\nls -l /tmp\n```", "Yes, Dr. Li, it is 3.5 km. Go.", "a b " * 9]
)
def test_the_pieces_make_the_answer(text):
    decoder = scripted_decoder(Author(text, kind=Kind.BRIEF))
    assert "".join(pieces("Well?", text)) == decoder.decode("Well?")


STORY = " ".join(f"On day {day} the ferry left the old harbour rather late." for day in range(10, 24))


@pytest.mark.parametrize(("kind", "is_read"), [(Kind.ON_A_TEXT, False), (Kind.WRITING, True)])
def test_the_text_of_an_edit_is_not_searched_for_rules_but_at_its_end(kind, is_read):
    script = Reader({"no commas": "no commas", "capitals": "uppercase"}, "DONE.", kind=kind)
    request = f"Mend the typos.\n\nUse no commas. {STORY} Reply in capitals."
    sources = [rule.source for rule in scripted_decoder(script).preview_rules(request)]
    assert sources == ["Use no commas."] * is_read + ["Reply in capitals."]


def test_an_edit_that_brings_no_new_number_gets_no_program():
    def script(request):
        if continues(request, NEEDS_CALCULATION):
            return request.options[0]
        assert not is_taught(request, PROGRAMS)
        return author(request)

    author = Author(STORY, kind=Kind.ON_A_TEXT)
    assert scripted_decoder(script).decode(f"Mend the typos.\n\n{STORY}") == STORY
