"""Whole answers on a scripted model, as a local engine and as both kinds of server."""

from dataclasses import replace
from itertools import repeat

import pytest
from scripted import (
    CONTINUING_SERVER,
    LOCAL,
    PLAIN_SERVER,
    Author,
    continues_examples,
    drafts,
    goes_on,
    is_planning,
    scripted_decoder,
    tokens,
)
from scripted_librarian import LEASE, Librarian
from scripted_reader import Reader

from deliberate_decoding import (
    EmptyReplyError,
    Finished,
    Planned,
    PromptTooLongError,
    Reviewed,
    ServerError,
    Text,
)
from deliberate_decoding.core.requests import Abilities, Choose
from deliberate_decoding.prompts.writing import EDITORS_NOTE
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import YES_OR_NO
from deliberate_decoding.task import Kind

PROMPT = "Explain why the sky is blue, and why sunsets are red."
ASKS = ["Blue sky", "Red sunsets"]
TEXT = "Air scatters short waves most.\n\nAt dusk only red gets through."
BRIEFLY = "In short, dusk leaves only red."
every_backend = pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])
told_in_either_way = pytest.mark.parametrize(
    ("asks", "told"), [(ASKS[:1], "You have at most"), (ASKS, "Answer in about")], ids=["its own", "led"]
)


def sentences(number, subject="sky"):
    """Of ten tokens each, with no phrase twice."""
    return " ".join(f"The {subject}{n} has fact a{n} with value b{n} in c{n}." for n in range(number))


def verdicts(events):
    return [event.verdict for event in events if isinstance(event, Reviewed)]


@every_backend
def test_the_list_of_asks_comes_first_and_the_draft_is_written_to_it(abilities):
    decoder = scripted_decoder(Author(TEXT, ASKS), abilities)
    *events, last = decoder.stream(PROMPT)
    assert events[0] == Planned(ASKS, "model")
    assert (type(last), verdicts(events)) == (Finished, ["ok"])
    assert "".join(event.text for event in events if isinstance(event, Text)) == last.result.answer == TEXT
    [request] = drafts(decoder.scheduler.backend)
    asked = request.messages[-1].content
    assert (asked.startswith(PROMPT), request.prefix) == (True, "")
    assert EDITORS_NOTE in asked and "; ".join(ASKS) in asked
    assert decoder.generate_plan(PROMPT) == ASKS


def test_a_later_turn_is_not_led_by_a_plan_that_never_saw_the_chat():
    decoder = scripted_decoder(Author(TEXT, ASKS))
    earlier = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    decoder.run([*earlier, {"role": "user", "content": PROMPT}])
    assert drafts(decoder.scheduler.backend)[-1].messages[-1].content == PROMPT


@pytest.mark.parametrize(("asks", "name"), [(ASKS, "to the plan"), (ASKS[:1], "told its budget")])
def test_a_draft_is_named_for_its_plan_only_if_that_led_it(asks, name):
    """Drafts are listed only where one had a rival, so this one runs over."""
    result = scripted_decoder(Author(sentences(50), asks, more=[BRIEFLY])).run(PROMPT, max_tokens=300)
    assert [draft.way for draft in result.drafts] == [name, "went on"]


def unled(script, abilities, prompt=PROMPT, **options):
    """The result of a run whose only draft was shown neither the points nor the note."""
    decoder = scripted_decoder(script, abilities)
    result = decoder.run(prompt, **options)
    [request] = drafts(decoder.scheduler.backend)
    shown = "\n".join(said.content for said in request.messages) + request.prefix
    assert [text for text in (*ASKS, EDITORS_NOTE) if text in shown] == []
    return result


@every_backend
def test_a_plan_of_one_point_does_not_lead_the_draft(abilities):
    assert unled(Author(TEXT, ASKS[:1]), abilities).plan == ASKS[:1]


@every_backend
def test_a_plan_does_not_lead_a_draft_that_has_a_rule_to_keep(abilities):
    reader = Reader({"no commas": 'no ","'}, TEXT, asks=ASKS)
    result = unled(reader, abilities, f"{PROMPT} Use no commas.")
    assert (result.plan, [rule.met for rule in result.requirements]) == (ASKS, [True])


@every_backend
def test_a_plan_does_not_lead_a_draft_that_has_a_source(abilities):
    librarian = Librarian(purpose="summary")
    librarian.author = Author("Rent is £1,150 a month.", ASKS)
    assert unled(librarian, abilities, "Write up the terms.", material=LEASE).plan == ASKS


@every_backend
def test_no_plan_leads_a_draft_under_a_system_prompt(abilities):
    assert unled(Author(TEXT, ASKS), abilities, system="You help pupils.").plan_source == "template"


def test_a_plan_takes_no_more_tokens_than_the_answer_may():
    decoder = scripted_decoder(Author("Air scatters.", ASKS))
    assert decoder.run(PROMPT, max_tokens=4).answer == "Air scatters."
    [planning] = filter(is_planning, decoder.scheduler.backend.requests)
    assert planning.max_tokens == 4


def test_a_server_may_give_its_plan_as_a_list():
    decoder = scripted_decoder(lambda request: "Sure:\n1. Blue sky\n2. Red sunsets", PLAIN_SERVER)
    assert decoder.generate_plan(PROMPT) == ASKS


@every_backend
def test_text_streams_before_the_model_has_finished(abilities):
    decoder = scripted_decoder(Author(sentences(25), ASKS), abilities)
    events = decoder.stream(PROMPT, max_tokens=300)
    assert sentences(1).startswith(next(event for event in events if isinstance(event, Text)).text)
    assert len(decoder.scheduler.backend.open) == 1
    events.close()
    assert not decoder.scheduler.backend.open


@told_in_either_way
@pytest.mark.parametrize(("cap", "is_told"), [(300, True), (4096, False), (None, False)])
def test_the_model_is_told_its_budget_only_where_that_binds(cap, is_told, asks, told):
    decoder = scripted_decoder(Author(TEXT, asks))
    decoder.run(PROMPT, max_tokens=cap)
    assert (told in drafts(decoder.scheduler.backend)[0].messages[-1].content) == is_told


@every_backend
def test_a_draft_that_ends_in_time_stands_and_has_no_rival(abilities):
    author = Author(sentences(22), ASKS, more=[sentences(9, "sea")])
    decoder = scripted_decoder(author, abilities, step_max_tokens=40)
    *events, last = decoder.stream(PROMPT, max_tokens=300)
    assert (last.result.answer, verdicts(events)) == (sentences(22), ["ok"])
    assert max(len(tokens(step)) for step in last.result.steps) <= 40
    assert len(drafts(decoder.scheduler.backend)) == 1


@every_backend
def test_a_draft_that_runs_over_gets_a_last_paragraph_on_the_open_asks(abilities):
    author = Author(sentences(50), ASKS[::-1], more=[BRIEFLY], missed=ASKS[1:])
    decoder = scripted_decoder(author, abilities)
    *events, last = decoder.stream(PROMPT, max_tokens=300, num_rounds=2)
    result, ending = last.result, drafts(decoder.scheduler.backend)[1]
    assert (result.answer, result.finish_reason) == (f"{sentences(20)}\n\n{BRIEFLY}", "stop")
    assert (verdicts(events), result.plan, len(result.revisions)) == (["revise"], ASKS, 1)
    direction = ending.prefix or ending.messages[-1].content
    assert [ask in direction for ask in ASKS] == [False, True]
    assert [draft.kept for draft in result.drafts] == [False, True]


@every_backend
@pytest.mark.parametrize("text", ["Air scatters blue.", sentences(50)], ids=["ended", "running over"])
def test_a_last_paragraph_goes_on_from_the_same_messages_as_the_led_draft(abilities, text):
    author = Author(text, ASKS, more=[BRIEFLY], missed=ASKS[1:], covers=BRIEFLY)
    decoder = scripted_decoder(author, abilities)
    assert decoder.decode(PROMPT, max_tokens=300).endswith(f"\n\n{BRIEFLY}")
    led, ending = drafts(decoder.scheduler.backend)
    assert "; ".join(ASKS) in led.messages[-1].content
    # A server that cannot go on within a turn is given the text so far and the direction as two more.
    assert (ending.messages if abilities.continues else ending.messages[:-2]) == led.messages


def test_an_ending_that_runs_on_is_ended_with_its_first_paragraph():
    author = Author(sentences(50), more=[f"**Dusk:**\n\n{BRIEFLY}\n\n{sentences(20, 'sea')}"])
    result = scripted_decoder(author).run(PROMPT, max_tokens=300)
    assert (result.answer, result.finish_reason) == (f"{sentences(20)}\n\n**Dusk:**\n\n{BRIEFLY}", "stop")


@every_backend
def test_a_model_that_only_starts_again_is_ended_at_a_sentence(abilities):
    *events, last = scripted_decoder(Author(sentences(50), ASKS), abilities).stream(PROMPT, max_tokens=295)
    assert (last.result.answer, last.result.finish_reason, verdicts(events)) == (
        sentences(29),
        "length",
        ["end"],
    )


@pytest.mark.parametrize(
    ("rounds", "reviews"), [(1, []), (2, ["revise"]), (3, ["revise", "ok"]), (9, ["revise", "ok"])]
)
def test_rounds_are_the_plan_plus_at_most_so_many_reviews(rounds, reviews):
    decoder = scripted_decoder(Author(sentences(50), more=[BRIEFLY]), num_rounds=rounds)
    assert verdicts(decoder.stream(PROMPT, max_tokens=300)) == reviews


def test_a_review_is_ok_only_if_something_was_checked():
    assert verdicts(scripted_decoder(Author(TEXT, kind=Kind.BRIEF)).stream(PROMPT)) == []


@every_backend
def test_a_missed_ask_is_added(abilities):
    author = Author("Air scatters blue.", ASKS, more=[BRIEFLY], missed=ASKS[1:], covers=BRIEFLY)
    result = scripted_decoder(author, abilities).run(PROMPT)
    assert result.answer == f"Air scatters blue.\n\n{BRIEFLY}"
    assert [revision.reason for revision in result.revisions] == ["it missed: Red sunsets"]


@pytest.mark.parametrize(
    "settings",
    [
        {"missed": ASKS, "more": [BRIEFLY]},
        {"missed": ASKS[1:], "more": [TEXT]},
        {"missed": ASKS[1:], "more": [BRIEFLY]},
    ],
)
def test_nothing_is_added_on_the_word_of_a_model_that_doubts_all_or_repeats_itself_or_still_misses(settings):
    assert scripted_decoder(Author(TEXT, ASKS, **settings)).decode(PROMPT) == TEXT


@pytest.mark.parametrize("text", [TEXT, sentences(50)], ids=["ended", "running over"])
def test_no_direction_names_an_ask_that_the_plan_has_garbled(text):
    decoder = scripted_decoder(
        Author(text, ["Blue sky", "Red sunsuits"], more=[BRIEFLY], missed=["Red sunsuits"])
    )
    answer = decoder.decode(PROMPT, max_tokens=300)
    assert answer == (TEXT if text == TEXT else f"{sentences(20)}\n\n{BRIEFLY}")
    assert not any("sunsuits" in request.prefix for request in drafts(decoder.scheduler.backend))


@pytest.mark.parametrize("kind", [Kind.ON_A_TEXT, Kind.BRIEF])
def test_writing_that_was_taken_for_another_kind_still_gets_its_ending(kind):
    author = Author(sentences(50), ASKS, more=[BRIEFLY], missed=ASKS[1:], kind=kind)
    result = scripted_decoder(author).run(PROMPT, max_tokens=300)
    assert result.answer == f"{sentences(20)}\n\n{BRIEFLY}"


def test_a_translation_that_runs_over_gets_no_ending_of_ours():
    author = Author(sentences(50), more=[BRIEFLY], kind=Kind.ON_A_TEXT)
    result = scripted_decoder(author).run(f"Translate: {sentences(20, 'ciel')}", max_tokens=300)
    assert (result.answer, result.finish_reason) == (sentences(30), "length")


def test_a_direction_that_the_model_mimics_ends_its_text():
    author = Author(sentences(50), more=[f"{BRIEFLY}\n\n<!-- Next -->\nAnd on."])
    assert scripted_decoder(author).decode(PROMPT, max_tokens=300).endswith(BRIEFLY)


def test_a_draft_that_loops_is_finished_in_another_way():
    author = Author("Air scatters blue. " + "It is so blue. " * 500, more=[BRIEFLY])
    result = scripted_decoder(author).run(PROMPT)
    assert result.answer == f"Air scatters blue. It is so blue.\n\n{BRIEFLY}"
    assert "loop" in result.revisions[0].reason


def test_a_window_with_no_room_for_reviews_still_gives_the_answer():
    def script(request):
        return (
            PromptTooLongError("full")
            if goes_on(request) and not is_planning(request)
            else Author(sentences(50))(request)
        )

    assert scripted_decoder(script).decode(PROMPT, max_tokens=300) == sentences(30)


def test_a_window_with_no_room_for_the_plan_still_gives_the_answer():
    def script(request):
        return PromptTooLongError("full") if is_planning(request) else Author(TEXT)(request)

    result = scripted_decoder(script).run(PROMPT)
    assert (result.answer, result.plan_source) == (TEXT, "none")


def test_a_deadline_is_a_budget_too(monkeypatch):
    monkeypatch.setattr(Clock, "tokens_in_time", property(lambda clock: 100 - clock._written_tokens))
    monkeypatch.setattr(Clock, "used", property(lambda clock: clock._written_tokens / 100))
    result = scripted_decoder(Author(sentences(50), more=[BRIEFLY])).run(PROMPT, deadline=5)
    assert (result.answer.startswith(sentences(1)), result.answer.endswith(BRIEFLY)) == (True, True)


def test_low_effort_is_one_draft_and_an_ending_only_if_it_needs_one():
    for text, answer, count in [
        (sentences(28), sentences(28), 1),
        (sentences(50), f"{sentences(20)}\n\n{BRIEFLY}", 2),
    ]:
        decoder = scripted_decoder(Author(text, more=[BRIEFLY]))
        assert decoder.decode(PROMPT, max_tokens=300, effort="low") == answer
        assert len(decoder.scheduler.backend.requests) == 1 + count  # one more is the question of its kind


def test_high_effort_keeps_the_best_of_drafts_made_in_different_ways_and_no_thought_is_in_the_answer():
    def text(request):
        if request.thought:
            return "Let me see." if request.thought.open else "A considered answer."
        return sentences(50) if request.sampling.temperature else "A first answer."

    def script(request):
        if isinstance(request, Choose) and request.options == YES_OR_NO and len(request.messages) == 1:
            yes = 0.99 if "considered" in request.messages[0].content else 0.98
            return {"Yes": yes, "No": 1 - yes}
        return Author(text)(request)

    decoder = scripted_decoder(script, replace(LOCAL, thinks=True))
    result = decoder.run(PROMPT, max_tokens=300, effort="high")
    [kept] = [draft for draft in result.drafts if draft.kept]
    assert (result.answer, kept.way, kept.thought[:11]) == ("A considered answer.", "thinking", "Let me see.")
    assert len({draft.way for draft in result.drafts}) == 5 <= decoder.scheduler.backend.most_open
    assert sum(request.prefix.startswith("<!-- ") for request in drafts(decoder.scheduler.backend)) == 1


def test_a_model_that_cannot_plan_is_asked_nothing():
    decoder = scripted_decoder(Author(TEXT), Abilities(scores=True, plans=False))
    result = decoder.run(PROMPT)
    assert (result.answer, result.plan_source, len(decoder.scheduler.backend.requests)) == (
        TEXT,
        "template",
        1,
    )


@every_backend
def test_an_empty_reply_is_an_error(abilities):
    with pytest.raises(EmptyReplyError):
        scripted_decoder(Author(""), abilities).run(PROMPT)


def test_a_stop_text_across_pieces_is_never_released():
    events = list(scripted_decoder(Author(TEXT)).stream(PROMPT, stop="most.\n\nAt"))
    text = "".join(event.text for event in events if isinstance(event, Text))
    assert text == events[-1].result.answer == "Air scatters short waves"


def test_a_code_block_that_is_cut_short_is_left_open():
    code = "```python\n" + "".join(f"x{n} = {n}\n" for n in range(200)) + "```"
    result = scripted_decoder(Author(code)).run("Code", max_tokens=150)
    assert (result.answer.count("```"), result.finish_reason) == (1, "length")
    assert len(tokens(result.answer)) <= 150


@pytest.mark.parametrize(
    ("asks", "told"),
    [(["Ключ"], "У тебя не больше"), (["Ключ", "Дверь"], "Write in Russian")],
    ids=["its own", "led"],
)
def test_facts_do_not_decide_the_language(asks, told):
    decoder = scripted_decoder(Author("Ключ лежит под ковриком.", asks))
    decoder.run(
        "Где лежит ключ от входной двери?", context="The key is under the mat by the door.", max_tokens=99
    )
    assert told in drafts(decoder.scheduler.backend)[0].messages[-1].content


@pytest.mark.parametrize(
    ("text", "stop", "steps"),
    [("One. Two END " + "w " * 50, "END", ["One. Two"]), ("One two three. Four", "three. Four", ["One two"])],
)
def test_a_stop_text_ends_the_answer_and_its_steps(text, stop, steps):
    result = scripted_decoder(Author(text), step_max_tokens=3).run(PROMPT, stop=stop, max_tokens=20)
    assert ([result.answer], result.steps, result.finish_reason) == (steps, steps, "stop")


def test_no_ending_is_written_into_a_block_of_code():
    author = Author("So:\n```\n" + "print('hello again')\n" * 500, more=[BRIEFLY])
    assert scripted_decoder(author).decode(PROMPT) == "So:\n```\nprint('hello again')"


def test_a_draft_that_the_model_is_not_asked_about_gains_nothing_by_it():
    def text(request):
        is_first = request is drafts(decoder.scheduler.backend)[0]
        return "A sample." if request.sampling.temperature else sentences(50) if is_first else "An answer."

    def script(request):
        return "No" if getattr(request, "options", None) == YES_OR_NO else Author(text)(request)

    decoder = scripted_decoder(script)
    cut_off, *whole = decoder.run(PROMPT, max_tokens=100, effort="high").drafts
    assert cut_off.findings and all(cut_off.score < draft.score for draft in whole)


def test_high_effort_does_without_a_draft_that_does_not_fit_the_window():
    author = Author(lambda request: PromptTooLongError("full") if request.thought else TEXT)
    assert scripted_decoder(author, replace(LOCAL, thinks=True)).decode(PROMPT, effort="high") == TEXT


@pytest.mark.parametrize("asks", [" Небо; Закат", " The sky"], ids=["another script", "a single ask"])
def test_a_plan_to_be_written_out_falls_back_on_an_outline(asks):
    decoder = scripted_decoder(
        lambda request: asks if continues_examples(request) else Author(TEXT, ASKS)(request)
    )
    assert decoder.generate_plan(PROMPT) == ASKS


@pytest.mark.parametrize("plain", [False, True])
def test_thinking_that_the_caller_switches_on_comes_before_the_answer(plain):
    def write(request):
        return "Let me see." if request.thought.open else "Air scatters blue."

    decoder = scripted_decoder(Author(write), replace(LOCAL, masks=True, thinks=True))
    said = decoder.decode("Explain the sky.", plain=plain, chat_template_kwargs={"enable_thinking": True})
    assert (said, drafts(decoder.scheduler.backend)[-1].thought.text) == ("Air scatters blue.", "Let me see.")


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        ("Air scatters.\nEND\nMore.", "END\n"),
        ("Air scatters.\nMore.", "\n"),
        ("\nAir scatters.\nMore.", "\n"),
    ],
)
def test_a_stop_text_with_a_line_break_acts_as_in_plain_decoding(monkeypatch, text, stop):
    monkeypatch.setattr("scripted.tokens", list)  # so that a line break is a token of its own
    for plain in (True, False):
        result = scripted_decoder(Author(text, missed=["Light"])).run(PROMPT, stop=stop, plain=plain)
        assert (result.answer, result.revisions) == ("Air scatters.", [])


@pytest.mark.parametrize(
    "fails_at", [goes_on, lambda request: goes_on(request) and not isinstance(request, Choose)]
)
def test_a_server_that_fails_in_a_review_loses_no_answer(fails_at):
    author = Author(TEXT, ASKS, missed=ASKS[1:])

    def script(request):
        return ServerError("busy", 503) if fails_at(request) and not is_planning(request) else author(request)

    assert scripted_decoder(script, PLAIN_SERVER).decode(PROMPT) == TEXT


@told_in_either_way
def test_material_does_not_decide_the_language(asks, told):
    decoder = scripted_decoder(Author(TEXT, asks))
    decoder.run("Explain this.", material="Небо синее, потому что воздух рассеивает свет.", max_tokens=99)
    asked = drafts(decoder.scheduler.backend)[0].messages[-1].content
    assert (told in asked, "Russian" in asked) == (True, False)


NEW = " ".join(f"Then x{n} met y{n} near z{n}." for n in range(20))


def essay(text, more, abilities, effort="medium", length="400", met=True):
    reader = Reader(
        {length: f"{'about ' * length.isdigit()}{length} words"},
        lambda request: next(more) if goes_on(request) else text,
    )
    result = scripted_decoder(reader, abilities).run(f"Write an essay of {length} words.", effort=effort)
    assert ([rule.met for rule in result.requirements], result.finish_reason) == ([met], "stop")
    return result.answer


@every_backend
@pytest.mark.parametrize("count", [35, 45])
def test_an_essay_near_its_length_is_the_models_own(abilities, count):
    assert essay(sentences(count), repeat(BRIEFLY), abilities) == sentences(count)


@every_backend
@pytest.mark.parametrize("effort", ["low", "medium", "high"])
def test_an_essay_that_runs_long_gets_an_ending_within_its_length(abilities, effort):
    own, _, ending = essay(sentences(70), repeat(BRIEFLY), abilities, effort).partition("\n\n")
    assert (sentences(70).startswith(own), ending) == (True, BRIEFLY)


@every_backend
def test_an_essay_below_a_stated_floor_goes_on_with_what_is_new(abilities):
    written = essay(sentences(25), iter([sentences(25), NEW]), abilities, length="350 to 400")
    assert written == f"{sentences(25)}\n\n{NEW}"


@pytest.mark.parametrize("kind", [Kind.WRITING, Kind.BRIEF])
@pytest.mark.parametrize(("count", "added"), [(60, ""), (25, f"\n\n{NEW}")])
def test_an_open_floor_begins_with_the_models_own_answer(kind, count, added):
    request = "Write at least 350 words on tides."
    decoder = scripted_decoder(Reader({"350": "at least 350 words"}, sentences(count), more=[NEW], kind=kind))
    assert decoder.decode(request) == sentences(count) + added
    assert drafts(decoder.scheduler.backend)[0].messages[-1].content == request


@every_backend
def test_nothing_follows_the_ending_of_an_essay_that_is_short_of_a_rough_length(abilities):
    assert essay(sentences(25), repeat(NEW), abilities, met=False) == sentences(25)


def test_a_summary_that_is_short_of_a_rough_length_is_the_models_own():
    text = sentences(10)
    reader = Reader({"200": "about 200 words"}, text, more=[NEW], kind=Kind.BRIEF)
    decoder = scripted_decoder(reader)
    assert decoder.decode("Write an abstract of 200 words.") == text
    assert len(drafts(decoder.scheduler.backend)) == 1
