"""Whole answers on a scripted model, as a local engine and as both kinds of server."""

import pytest
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, Author, scripted_decoder, tokens

from deliberate_decoding import EmptyReplyError, Finished, Planned, Reviewed, Revision, Text
from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.core.requests import Abilities, Generate
from deliberate_decoding.decoding.review import review_positions

PROMPT = "Explain why the sky is blue."
TEXTS = {
    "Light": "Sunlight holds every colour.",
    "Scattering": "Air scatters short waves most.",
    "Sunsets": "At dusk only red gets through.",
    "Conclusion": "So the day is blue.",
}
PLAN = list(TEXTS)
ANSWER = "\n\n".join(TEXTS.values())
every_backend = pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])


def sentences(subject, number):
    return " ".join(f"The {subject} has fact {subject}{n} with value {n + 10} today." for n in range(number))


@every_backend
def test_every_step_is_written_and_the_events_tell_of_it(abilities):
    events = list(scripted_decoder(Author(TEXTS), abilities).stream(PROMPT))
    result = events[-1].result
    assert events[0] == Planned(PLAN, "model")
    assert isinstance(events[-1], Finished)
    assert "".join(event.text for event in events if isinstance(event, Text)) == result.answer == ANSWER
    assert (result.steps, result.revisions, result.finish_reason) == (list(TEXTS.values()), [], "stop")


@every_backend
def test_generate_plan(abilities):
    assert scripted_decoder(Author(TEXTS), abilities).generate_plan(PROMPT) == PLAN


def test_a_plan_gets_a_conclusion_in_the_language_of_the_request():
    decoder = scripted_decoder(Author({"Свет": "", "Рассеяние": ""}))
    assert decoder.generate_plan("Объясни, почему небо голубое.") == ["Свет", "Рассеяние", "Вывод"]


@every_backend
def test_without_a_usable_plan_the_answer_is_plain(abilities):
    result = scripted_decoder(Author({}, plan="I cannot plan."), abilities).run(PROMPT)
    assert (result.answer, result.plan, result.plan_source) == ("A plain answer.", [], "none")


def test_small_talk_gets_one_step():
    result = scripted_decoder(Author(TEXTS, kind="A", whole="Hello!")).run("Hi")
    assert (result.answer, len(result.plan)) == ("Hello!", 1)


@pytest.mark.parametrize("settings", [{"kind": "D"}, {"kind": "E", "essay": False}])
def test_a_title_or_a_list_is_given_as_the_model_would_give_it(settings):
    decoder = scripted_decoder(Author(TEXTS, whole="Blue Notes", **settings))
    result = decoder.run("Think of a name for my blog.", max_tokens=800)
    assert (result.answer, result.plan) == ("Blue Notes", ["Give what is asked for"])
    assert decoder.scheduler.backend.requests[-1].messages[-1].content == "Think of a name for my blog."


@pytest.mark.parametrize("prompt", [PROMPT, "Describe the sky in 400 words."])
def test_a_plain_call_for_prose_is_planned_without_asking(prompt):
    assert scripted_decoder(Author(TEXTS, essay=False)).generate_plan(prompt) == PLAN


def test_a_model_that_sees_no_essay_anywhere_is_not_believed():
    def doubter(request):
        return " other" if " other" in getattr(request, "options", ()) else Author(TEXTS)(request)

    assert scripted_decoder(doubter).generate_plan("Tell me about the sky.") == PLAN


def test_a_model_that_cannot_plan_gets_a_template():
    result = scripted_decoder(Author({}), Abilities(scores=True, plans=False)).run(PROMPT)
    assert (result.plan_source, len(result.plan)) == ("template", 3)


@every_backend
def test_an_empty_reply_is_an_error(abilities):
    with pytest.raises(EmptyReplyError):
        scripted_decoder(Author({}, plan="", whole=""), abilities).run(PROMPT)


@every_backend
@pytest.mark.parametrize(("rounds", "after"), [(1, []), (2, [1]), (3, [1, 2]), (9, [1, 2, 3])])
def test_rounds_are_the_first_plan_plus_reviews(abilities, rounds, after):
    events = scripted_decoder(Author(TEXTS), abilities, num_rounds=rounds).stream(PROMPT)
    assert [event.after_step for event in events if isinstance(event, Reviewed)] == after


def test_reviews_are_spread_over_a_long_plan():
    assert review_positions(12, 3) == [4, 8]


@pytest.mark.parametrize(
    ("abilities", "reply"), [(LOCAL, " Clouds\n"), (PLAIN_SERVER, "1. Clouds\n2. Sunsets\n3. Conclusion")]
)
def test_a_revision_takes_effect_and_keeps_its_reason(abilities, reply):
    author = Author(
        TEXTS | {"Clouds": "Drops look white."},
        plan="\n".join(f"- {point}" for point in PLAN),
        reviews=[reply],
        flaws={"Scattering": "covered"},
    )
    decoder = scripted_decoder(author, abilities)
    result = decoder.run(PROMPT)
    reason = '"Scattering" is already covered' if abilities.scores else "the model chose other steps"
    assert result.revisions == [Revision(1, reason, ["Light", "Clouds", "Sunsets", "Conclusion"])]
    assert result.answer == ANSWER.replace(TEXTS["Scattering"], "Drops look white.")
    assert "Scattering" not in decoder.scheduler.backend.requests[-1].messages[0].content


def test_end_takes_effect():
    result = scripted_decoder(Author(TEXTS, reviews=["<END>"]), PLAIN_SERVER).run(PROMPT)
    assert (result.answer, result.plan, len(result.revisions)) == (TEXTS["Light"], ["Light"], 1)


@pytest.mark.parametrize(
    ("abilities", "script", "plan"),
    [
        (LOCAL, {}, PLAN),
        (LOCAL, {"flaws": {"Sunsets": "off"}, "reviews": [""]}, ["Light", "Scattering", "Conclusion"]),
        (LOCAL, {"flaws": dict.fromkeys(PLAN, "covered")}, ["Light"]),
        (LOCAL, {"flaws": dict.fromkeys(PLAN, "off"), "reviews": ["<END>"]}, ["Light"]),
        (PLAIN_SERVER, {"reviews": ["OK."]}, PLAN),
        (PLAIN_SERVER, {"reviews": ["Hard to say"]}, PLAN),
        (PLAIN_SERVER, {"reviews": ["<END>"]}, ["Light"]),
        (PLAIN_SERVER, {"reviews": ["[PLAN]\nstep_1: Light\nstep_2: Haze\n[GENERATE]"]}, ["Light", "Haze"]),
    ],
)
def test_refined_step_plan_never_changes_finished_steps(abilities, script, plan):
    decoder = scripted_decoder(Author(TEXTS, **script), abilities)
    assert decoder.refined_step_plan(TEXTS["Light"], PLAN, 1) == plan


def test_a_model_that_calls_everything_covered_is_not_believed():
    decoder = scripted_decoder(lambda request: "A")
    assert decoder.refined_step_plan(TEXTS["Light"], PLAN, 1) == PLAN


def test_a_review_is_shown_the_evidence():
    decoder = scripted_decoder(Author(TEXTS | {"Light": "Then 12 * 12 = 124."}), CONTINUING_SERVER)
    decoder.run(PROMPT, max_tokens=300)
    asked = [request.messages[-1].content for request in decoder.scheduler.backend.requests]
    review = next(text for text in asked if "Steps left" in text)
    assert "Room left" in review
    assert "it comes to 144" in review


def test_a_wrong_sum_is_corrected_before_it_is_released():
    def script(request):
        if isinstance(request, Generate) and request.prefix.endswith("= 2.5"):
            return " hours."
        return Author({"Speed": "", "Time": ""}, kind="B", whole="So 500 / 200 = 12.5 hours.")(request)

    assert scripted_decoder(script).decode("When do they meet?") == "So 500 / 200 = 2.5 hours."


@every_backend
def test_repeats_labels_and_second_introductions_are_kept_out(abilities):
    said = "Sunlight holds every colour that we can see."
    texts = {
        "Light": said,
        "Scattering": f"{said} Air scatters it.",
        "Conclusion": "Sure! Step 3: It is blue.",
    }
    answer = scripted_decoder(Author(texts), abilities).decode(PROMPT)
    assert answer == f"{said}\n\nAir scatters it.\n\nIt is blue."


@every_backend
@pytest.mark.parametrize("limit", [150, 220, 300])
def test_a_wordy_model_fits_its_budget_and_reaches_its_conclusion(abilities, limit):
    author = Author({point: sentences(point.lower(), 30) for point in PLAN})
    decoder = scripted_decoder(author, abilities, step_max_tokens=60)
    result = decoder.run(PROMPT, max_tokens=limit)
    assert 0.5 * limit <= len(tokens(result.answer)) <= limit
    assert max(len(tokens(step)) for step in result.steps) <= 60
    assert (result.finish_reason, result.answer[-6:]) == ("stop", "today.")
    assert "conclusion" in result.steps[-1]


def test_a_code_block_that_is_cut_short_is_closed():
    code = "```python\n" + "".join(f"x{n} = {n}\n" for n in range(200)) + "```"
    result = scripted_decoder(Author({"A": "", "B": ""}, kind="C", whole=code)).run("Code", max_tokens=150)
    assert result.answer.endswith("\n```")
    assert result.finish_reason == "length"


def test_a_stop_text_across_pieces_is_never_released():
    events = list(scripted_decoder(Author(TEXTS)).stream(PROMPT, stop="most.\n\nAt"))
    text = "".join(event.text for event in events if isinstance(event, Text))
    assert text == events[-1].result.answer == "Sunlight holds every colour.\n\nAir scatters short waves"


def test_markers_in_a_request_stay_text():
    decoder = scripted_decoder(Author({}, kind="A", whole="<END> and [PLAN] are markers."))
    assert decoder.decode("What are <END> and [PLAN]?") == "<END> and [PLAN] are markers."


def test_closing_the_stream_cancels_the_work():
    decoder = scripted_decoder(Author(TEXTS))
    events = decoder.stream(PROMPT)
    next(events)
    events.close()
    assert decoder.scheduler.backend.open == {}


def test_a_sentence_that_goes_in_circles_is_dropped():
    author = Author({"Sum": "", "Check": ""}, kind="B", whole="It is ten. So" + " x - y =" * 100)
    assert scripted_decoder(author).decode("What is x?") == "It is ten."


@pytest.mark.parametrize(
    ("request_", "last_step"),
    [
        ("Ann bakes 3 trays of twelve, and sells half. How many are left?", "Answer"),
        ("У Ани 12 яблок, и три она съела. Сколько осталось?", "Ответ"),
        ("Why did prices rise in 2021 and 2022?", "Conclusion"),
        ("How much does culture shape a language?", "Conclusion"),
    ],
)
def test_a_story_that_asks_for_a_quantity_is_a_problem_whatever_the_model_calls_it(request_, last_step):
    author = Author(
        {"Всего": "Их много.", "Остаток": "Их меньше."} if last_step == "Ответ" else TEXTS, kind="E"
    )
    planned = next(scripted_decoder(author).stream(request_, read_rules=False))
    assert planned.plan[-1] == last_step


def test_a_solution_may_name_its_listed_steps_again():
    steps = "First add up all the cards.\nThen take away the lost ones.\n"
    solution = (
        f"{steps}First add up all the cards.\nThat is 90.\nThen take away the lost ones.\nThat leaves 82."
    )
    author = Author({"Sum": "", "Check": ""}, kind="B", whole=solution)
    assert scripted_decoder(author).decode("What is x?").endswith("That leaves 82.")


def test_a_problem_with_room_is_put_to_the_writer_as_it_was_asked():
    decoder = scripted_decoder(Author({"Sum": "", "Check": ""}, kind="B"))
    decoder.run("What is x?", max_tokens=400)
    assert decoder.scheduler.backend.requests[-1].messages[-1].content == "What is x?"


def test_a_point_in_english_for_a_russian_request_is_written_again_under_a_mask():
    def script(request):
        if constraint := getattr(request, "constraint", None):
            assert matches(constraint, "step_1: Свет") and not matches(constraint, "step_1: Light")
            return " Свет\n"
        return Author({"Light": ""})(request)

    decoder = scripted_decoder(script, Abilities(continues=True, scores=True, masks=True))
    assert decoder.generate_plan("Объясни, почему небо голубое.") == ["Свет", "Вывод"]
