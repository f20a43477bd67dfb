"""A document that is too long to read at once."""

from dataclasses import replace

import pytest
from scripted import LOCAL, PLAIN_SERVER, scripted_decoder
from scripted_librarian import Librarian
from starlette.testclient import TestClient

from deliberate_decoding import EmptyReplyError, Planned, Progress, PromptTooLongError, ServerError, Text
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.server.app import create_app

BOILER, KEYS = "The boiler is serviced each March.", "Spare keys are held by the porter."
FILLER = [f"Clause {number} concerns the garden and its many flowers." for number in range(3000)]
REPORT = "\n\n".join(["House rules", *FILLER[:1000], BOILER, *FILLER[1000:2000], KEYS, *FILLER[2000:]])
QUESTIONS = "When is the boiler serviced? Who has spare keys?"


def words(text):
    return len(text.split())


def local(window):
    return replace(LOCAL, window=window, count_tokens=words)


def within(window, script):
    def reply(request):
        is_long = sum(words(said.content) for said in request.messages) > window
        return PromptTooLongError("too long") if is_long else script(request)

    return reply


def turn(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize("abilities", [local(4096), replace(LOCAL, window=4096), PLAIN_SERVER])
@pytest.mark.parametrize(
    ("prompt", "material", "source"),
    [
        (QUESTIONS, REPORT, "material"),
        (f"{REPORT}\n\n{QUESTIONS}", None, "message 1"),
        ([turn("system", REPORT), turn("user", QUESTIONS)], None, "system"),
        ([turn("user", REPORT), turn("assistant", "Yes?"), turn("user", QUESTIONS)], None, "message 1"),
    ],
    ids=["material", "pasted", "system", "earlier"],
)
def test_questions_are_answered_from_passages_with_offsets_in_the_whole(abilities, prompt, material, source):
    script = Librarian(f"{BOILER} {KEYS}")
    result = scripted_decoder(within(4096, script), abilities).run(prompt, material=material)
    assert [(REPORT[slice(*one.offsets)], one.source) for one in result.evidence] == [
        (BOILER, source),
        (KEYS, source),
    ]
    assert all(one in script.written_from[0] for one in ("House rules", BOILER, KEYS, QUESTIONS))


def test_the_model_names_the_words_to_look_for():
    script = Librarian("В марте.", keywords=" boiler heating\nkeys", points="The boiler is serviced")
    result = scripted_decoder(script, local(4096)).run("Когда проверяют котёл?", material=REPORT)
    assert [one.found for one in result.evidence] == [BOILER]
    assert KEYS not in script.written_from[0]


@pytest.mark.parametrize(
    ("abilities", "effort", "is_whole"),
    [(local(10**5), "medium", False), (local(10**5), "high", True), (PLAIN_SERVER, "medium", True)],
)
def test_only_a_local_model_reads_less_than_fits(abilities, effort, is_whole):
    script = Librarian(BOILER)
    scripted_decoder(script, abilities).run(QUESTIONS, material=REPORT, effort=effort)
    assert (REPORT in script.written_from[0]) is is_whole
    assert is_whole or words(script.written_from[0]) < 1400


LOCKED_OUT, SILENT = "Who lets me in?", "It does not say."
SHORTER = "\n\n".join([*FILLER[:300], KEYS, *FILLER[300:600]])


@pytest.mark.parametrize(
    ("abilities", "text", "system", "first"),
    [
        (local(10**5), SHORTER, None, [SILENT]),
        (local(10**5), SHORTER, "Be brief.", [SILENT]),
        (local(10**5), SHORTER, None, ["The gardener does.", "The gardener does."]),
        (local(10**5), REPORT, None, [SILENT]),
        (replace(PLAIN_SERVER, window=4096), SHORTER, None, [SILENT]),
    ],
    ids=["whole", "refusal", "guess", "in parts", "server"],
)
def test_a_passage_that_the_search_missed_is_read_before_any_text_is_shown(abilities, text, system, first):
    script = Librarian(*first, KEYS, answer=KEYS, unsaid=["gardener"])
    script.declines = lambda line: SILENT in line
    *events, last = scripted_decoder(script, abilities).stream(LOCKED_OUT, material=text, system=system)
    assert "".join(event.text for event in events if isinstance(event, Text)) == KEYS
    assert sum(isinstance(event, Planned) for event in events) == 1
    assert (KEYS in script.written_from[0], KEYS in script.written_from[-1]) == (False, True)
    assert (last.result.verified, text[slice(*last.result.evidence[0].offsets)]) == (True, KEYS)


def test_a_document_is_called_silent_only_once_all_of_it_was_read():
    script = Librarian(SILENT)
    result = scripted_decoder(script, local(4096)).run(LOCKED_OUT, material=SHORTER)
    everything = "".join(script.parts)
    assert all(line in everything for line in SHORTER.split("\n\n"))
    assert [(one.kind, one.found, one.passed) for one in result.evidence] == [("coverage", None, None)]


def test_a_guess_from_the_whole_text_does_not_replace_a_decline():
    script = Librarian(SILENT, "The gardener does.", unsaid=["gardener"])
    result = scripted_decoder(script, local(10**5)).run(LOCKED_OUT, material=SHORTER)
    assert KEYS in script.written_from[-1]
    assert result.answer == SILENT


def test_a_clause_that_calls_it_silent_does_not_pass_with_its_sentence():
    script = Librarian(f"{BOILER[:-1]}, but it omits who lets you in.", f"{BOILER} {KEYS}")

    def reply(request):
        is_a_gap = request.messages[0].content == say.TELLS_OF_A_GAP and request.prefix.startswith("but")
        return " gap" if is_a_gap else script(request)

    result = scripted_decoder(reply, local(10**5)).run(f"The boiler? {LOCKED_OUT}", material=BOILER + SHORTER)
    assert result.answer == f"{BOILER} {KEYS}"


@pytest.mark.parametrize("obstacle", ["deadline", "outage"])
def test_silence_fails_if_the_rest_cannot_be_read(obstacle, monkeypatch):
    script = Librarian(SILENT, KEYS)
    monkeypatch.setattr(Clock, "used", property(lambda _: 0.4 * (obstacle == "deadline")))

    def reply(request):
        said = script(request)
        return ServerError("down") if script.parts else said

    *events, last = scripted_decoder(reply, local(4096)).stream(LOCKED_OUT, material=SHORTER)
    assert "".join(event.text for event in events if isinstance(event, Text)) == SILENT
    assert (last.result.verified, last.result.evidence[0].found) == (False, "only some passages were read")
    assert bool(script.parts) is (obstacle == "outage")


def test_the_server_lets_a_long_document_through_and_streams_the_progress():
    decoder = scripted_decoder(Librarian("Flowers.", purpose="summary"), local(4096))
    own = {"material": REPORT, "events": True}
    body = {"messages": [turn("user", "Sum it up.")], "stream": True, "deliberate": own}
    with TestClient(create_app(decoder, "ours", None, 4), "http://localhost") as client:
        lines = client.post("/v1/chat/completions", json=body).text
        refusal = client.post("/v1/chat/completions", json=body | {"deliberate": own | {"plain": True}})
    assert '{"type": "progress", "label": "Reading the document", "done": 1' in lines
    assert ('"content": "Flowers."' in lines, refusal.status_code) == (True, 400)


def test_a_system_prompt_that_fits_loses_no_line():
    script = Librarian(BOILER)
    scripted_decoder(script, local(10**5)).run(QUESTIONS, system=REPORT)
    assert REPORT in script.written_from[0]


@pytest.mark.parametrize("window", [700, 4096])
def test_a_summary_is_made_of_every_part_and_shows_its_progress(window):
    script = Librarian("The garden has many flowers.", purpose="summary")
    events = list(scripted_decoder(within(window, script), local(window)).stream(f"{REPORT}\n\nSum it up."))
    read = [
        event for event in events if isinstance(event, Progress) and event.label == "Reading the document"
    ]
    assert [event.done for event in read] == list(range(read[0].total + 1))
    everything = "".join(script.parts)
    assert all(line in everything for line in (*FILLER, BOILER, KEYS))
    assert script.written_from[0].endswith("Sum it up.")
    assert events[-1].result.answer == "The garden has many flowers."


def test_a_summary_of_half_a_document_is_never_given(monkeypatch):
    script = Librarian("Flowers.", purpose="summary")
    monkeypatch.setattr(Clock, "used", property(lambda _: len(script.parts) / 5))
    with pytest.raises(EmptyReplyError, match="before the whole document was read"):
        scripted_decoder(script, local(4096)).run("Sum it up.", material=REPORT, deadline=60)


@pytest.mark.parametrize(("purpose", "plain"), [(say.EDIT, False), (say.FACT, True)])
def test_a_translation_and_plain_decoding_are_never_given_a_part(purpose, plain):
    decoder = scripted_decoder(within(4096, Librarian("Jardin.", purpose=purpose)), local(4096))
    with pytest.raises(PromptTooLongError):
        decoder.run("Put it into French.", material=REPORT, plain=plain)


def test_there_is_a_limit():
    with pytest.raises(PromptTooLongError, match="3,000,000 characters"):
        scripted_decoder(Librarian("No."), local(4096)).run(QUESTIONS, material=REPORT * 20)
