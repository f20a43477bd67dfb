"""A long text is written to its plan, in rounds."""

import re
from itertools import islice

import pytest
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, continues, scripted_decoder
from scripted_novelist import FAREWELL, LONG_REQUEST, Novelist

from deliberate_decoding import (
    Check,
    Choice,
    EmptyReplyError,
    InvalidInputError,
    MaxWordLength,
    Outline,
    Planned,
    Planning,
    Progress,
    Reviewed,
    Score,
    Secret,
    ServerError,
    Text,
)
from deliberate_decoding.prompts.long_texts import PLANNING, PROSE
from deliberate_decoding.prompts.planning import IS_COVERED
from deliberate_decoding.prompts.sources import DOCUMENT, FACT, GENRE, PURPOSE
from deliberate_decoding.prompts.writing import LAST_PARAGRAPH


def parts_in(step):
    return {int(number) for number in re.findall(r"part(\d+)", step)}


def seen_by(script, number):
    request = script.briefs[number]
    return request.messages[-1].content + request.prefix


@pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])
def test_each_step_is_written_for_its_item_of_the_plan(abilities):
    *events, last = scripted_decoder(Novelist(), abilities).stream(LONG_REQUEST)
    result = last.result
    assert result.plan == [f"# H{n}: p{n}oint ({130 if n in (1, 7) else 190} words)" for n in range(1, 8)]
    assert result.plan_notes.startswith("Reader: shared Reader")
    assert [step.splitlines()[0] for step in result.steps] == [f"## H{n}" for n in range(1, 8)]
    assert list(map(parts_in, result.steps)) == [{n} for n in range(1, 8)]
    assert "".join(event.text for event in events if isinstance(event, Text)) == result.answer
    assert [event.done for event in events if isinstance(event, Progress)] == list(range(7))


def test_the_plan_streams_before_it_is_whole():
    events = list(scripted_decoder(Novelist()).stream(LONG_REQUEST))
    planned = next(at for at, event in enumerate(events) if isinstance(event, Planned))
    notes = [f"{label}: shared {label}" for label in ("Reader", "Voice", "Ending")]
    assert events[:planned] == list(map(Planning, [*(f"{n}. H{n}: p{n}oint" for n in range(1, 8)), *notes]))


@pytest.mark.parametrize("pace", [0.5, 0.8, 1.4])
@pytest.mark.parametrize("words", [1200, 6000])
def test_it_comes_near_its_length_and_has_its_last_part(words, pace):
    result = scripted_decoder(Novelist(pace=pace)).run(f"Write {words} words on tides.")
    assert 0.85 * words <= len(result.answer.split()) <= 1.15 * words
    assert parts_in(result.steps[-1]) == {len(result.plan)}


def test_no_part_runs_on_and_an_ending_that_would_gets_a_last_paragraph():
    result = scripted_decoder(Novelist(pace=3)).run(LONG_REQUEST)
    *sizes, last = (len(step.split()) for step in result.steps)
    assert (max(sizes) < 220, last < 220) == (True, True)
    assert (result.answer.endswith(f".\n\n{FAREWELL}"), result.finish_reason) == (True, "stop")
    assert FAREWELL not in scripted_decoder(Novelist()).decode(LONG_REQUEST)


def test_on_a_plain_server_only_the_last_part_may_run_on_and_a_rough_length_does_not_cut_it():
    result = scripted_decoder(Novelist(pace=3), PLAIN_SERVER).run(LONG_REQUEST)
    *sizes, last = (len(step.split()) for step in result.steps)
    assert (max(sizes) < 220, last > 220) == (True, True)


@pytest.mark.parametrize(("rounds", "firsts"), [(1, [2, 7]), (2, [2, 7]), (3, [2, 7]), (5, [2, 4, 6, 7])])
def test_the_parts_of_a_round_go_side_by_side_after_the_opening_and_the_first_sees_its_seam(rounds, firsts):
    script = Novelist()
    scripted_decoder(script).run(LONG_REQUEST, num_rounds=rounds)
    seen = {number: parts_in(seen_by(script, number)) for number in range(2, 8)}
    assert seen == {number: {1, number - 1} if number in firsts else {1} for number in seen}


@pytest.mark.parametrize(("words", "count"), [(1200, 7), (6000, 10)])
def test_each_part_of_a_text_without_headings_sees_all_those_before_it(words, count):
    script = Novelist(form="prose")
    result = scripted_decoder(script).run(f"Write {words} words on tides.", num_rounds=1)
    seen = [parts_in(seen_by(script, number)) for number in range(1, count + 1)]
    assert seen == [set(range(1, number)) for number in range(1, count + 1)]
    assert "#" not in result.answer


def test_on_a_plain_server_each_part_without_a_heading_is_told_the_last_words():
    script = Novelist(form="prose")
    scripted_decoder(script, PLAIN_SERVER).run(LONG_REQUEST)
    assert [parts_in(seen_by(script, number)) for number in range(2, 8)] == [{n} for n in range(1, 7)]


@pytest.mark.parametrize("rounds", [1, 2, 3, 6])
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("form", ["prose", "headed"])
@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_a_plan_of_few_steps_is_written_whole(abilities, form, count, rounds):
    plan = [f"H{n}: p{n}oint (600 words)" for n in range(1, count + 1)]
    result = scripted_decoder(Novelist(form), abilities).run("Write on tides.", plan=plan, num_rounds=rounds)
    assert list(map(parts_in, result.steps)) == [{n} for n in range(1, count + 1)]


def test_a_passage_is_told_its_point_and_a_whole_number_of_words():
    script = Novelist()
    scripted_decoder(script).run("Write on tides.", plan=["Ebb (200 words)", "Flood (400 words)"])
    assert script.briefs[1].prefix == "<!-- 1. Ebb (200 words) -->\n"


def test_a_comment_of_the_models_own_ends_its_passage_and_is_not_shown():
    script = Novelist()

    def mimic(request):
        said = script(request)
        return f"{said}\n\n<!-- Next -->\nAnd on." if "<!--" in request.prefix else said

    answer = scripted_decoder(mimic).decode("Write on tides.", plan=["Ebb (600 words)", "Flood (600 words)"])
    assert (parts_in(answer), "<!--" in answer, "And on" in answer) == ({1, 2}, False, False)


@pytest.mark.parametrize(
    ("given", "used"),
    [({}, (0.6, True)), ({"temperature": 0}, (0, False)), ({"temperature": 1.2}, (1.2, False))],
)
def test_parts_are_sampled_and_avoid_repeats_unless_the_caller_sets_a_temperature(given, used):
    script = Novelist()
    scripted_decoder(script).run(LONG_REQUEST, **given)
    assert {(one.sampling.temperature, one.sampling.avoids_repeats) for one in script.briefs.values()} == {
        used
    }


def test_parts_avoid_repeats_under_a_rule_too():
    script = Novelist()
    result = with_rules(script, Avoid='no "moon"').run(f"{LONG_REQUEST} Avoid the word moon.")
    assert "moon" in str(result.requirements)
    assert {one.sampling.avoids_repeats for one in script.briefs.values()} == {True}


def test_each_scene_of_a_story_goes_on_from_the_one_before_and_sees_none_to_come():
    script = Novelist(form="story")
    result = scripted_decoder(script).run(LONG_REQUEST)
    for number, before in enumerate(result.steps[:-1], 2):
        assert script.briefs[number].prefix.rpartition("\n\n<!--")[0].endswith(before)
        assert f"p{number + 1}oint" not in seen_by(script, number)


def test_a_review_replaces_a_step_that_the_text_has_covered():
    decoder = scripted_decoder(Novelist(covered="p5oint"))
    result = decoder.run(LONG_REQUEST, num_rounds=6)
    assert result.plan == decoder.refined_step_plan("It ebbs.", decoder.generate_plan(LONG_REQUEST), 3)
    assert result.plan[4] == "# Spring floods: a fresh matter (190 words)"
    assert result.steps[4].startswith("## Spring floods\n")
    assert "the text has no need of: H5: p5oint" in [revision.reason for revision in result.revisions]


def test_the_opening_covers_no_step():
    decoder = scripted_decoder(Novelist(covered="p5oint", steps={5: "Swimmers: p5oint"}))
    assert "## Swimmers" in decoder.decode("Write 1200 words on tides and swimmers.")
    asked = (request.messages[-1].content for request in decoder.scheduler.backend.requests)
    [question] = [one for one in asked if IS_COVERED in one]  # on the ending
    assert 1 not in parts_in(question)


def test_a_bare_heading_gets_two_points_and_a_long_part_one_for_each_passage():
    decoder = scripted_decoder(Novelist(steps={2: "Moon"}))
    assert decoder.generate_plan(LONG_REQUEST)[1] == "# Moon: ebb; flood (190 words)"
    assert (
        decoder.generate_plan("Write 6000 words on tides.")[2]
        == "# H3: p3oint; ebb; flood; slack; neap (720 words)"
    )


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
@pytest.mark.parametrize("recited", ["Moon", "H1: p1oint", "H5: p5oint"])
def test_a_point_that_recites_a_step_of_the_plan_is_left_out(recited, abilities):
    script = Novelist(steps={2: "Moon"})
    script.points = (recited, "flood")
    assert scripted_decoder(script, abilities).generate_plan(LONG_REQUEST)[1] == "# Moon: flood (190 words)"


def test_a_servers_preamble_is_no_point():
    plan = scripted_decoder(Novelist(steps={2: "Moon"}), PLAIN_SERVER).generate_plan(LONG_REQUEST)
    assert plan[1] == "# Moon: ebb; flood (190 words)"


def test_counted_sections_are_planned_in_that_number():
    decoder = with_rules(Novelist(), Split="exactly 4 sections")
    assert len(decoder.generate_plan(f"{LONG_REQUEST} Split it into 4 sections.")) == 4


@pytest.mark.parametrize(("has_ended", "last"), [(False, 7), (True, 6)])
def test_the_ending_is_dropped_only_if_the_text_has_ended(has_ended, last):
    script = Novelist(covered="p7oint", pace=1.1)
    script.has_ended = has_ended
    assert parts_in(scripted_decoder(script).run(LONG_REQUEST).steps[-1]) == {last}


def test_a_text_that_still_owes_its_length_is_not_ended():
    script = Novelist(covered="oint")
    script.has_ended = True
    assert len(scripted_decoder(script).run(LONG_REQUEST, num_rounds=6).answer.split()) > 1020


def test_no_two_steps_say_the_same_and_each_ask_has_one():
    same = "Moon: the moon pulls at the water"
    script = Novelist(steps={1: same, 6: same.upper()}, asks=("Danger to swimmers", "An invented wish"))
    plan = scripted_decoder(script).generate_plan("Write 1200 words on tides, and the danger to swimmers.")
    assert plan[:2] == [f"# {same} (130 words)", "# H2: p2oint; Danger to swimmers (235 words)"]
    assert len(plan) == 6


def test_an_ask_that_the_plan_meets_as_a_whole_joins_no_step():
    script = Novelist(asks=("A calm tone",))
    script.meets_asks = True
    assert "calm" not in str(
        scripted_decoder(script).preview_plan("Write 1200 words on tides, in a calm tone.")
    )


def test_a_caller_edits_the_plan_and_has_it_written():
    script = Novelist()
    decoder = scripted_decoder(script)
    plan = decoder.preview_plan(LONG_REQUEST)
    assert not script.parts_written
    plan.steps[1:] = ["# Ebb: the water leaves (700 words)", "# Flood"]
    result = decoder.run(LONG_REQUEST, plan=plan)
    assert [len(step.split()) for step in result.steps] == pytest.approx([130, 700, 370], rel=0.25)
    assert plan.notes in seen_by(script, 3)


def test_an_interrupted_text_goes_on_after_what_was_written():
    script = Novelist(form="story")
    first = scripted_decoder(script).run(LONG_REQUEST)
    script.parts_written.clear()
    plan = Outline(first.plan, first.plan_notes)
    result = scripted_decoder(script).run(LONG_REQUEST, plan=plan, written=first.steps[:4])
    assert (result.steps[:4], script.parts_written) == (first.steps[:4], [5, 6])


def test_a_plan_that_tells_a_secret_is_withheld():
    decoder = scripted_decoder(Novelist(steps={2: "Code: it is 7731"}))
    assert decoder.preview_plan(LONG_REQUEST, requirements=Secret("7731")) == Outline([])


@pytest.mark.parametrize(
    "text",
    [
        "Voice: dry\n1. Ebb and flow\n2. Flood",
        "\ufeffVoice: dry\r\n\r\n 1) Ebb\r\n    and flow\r\n\r\n7) Flood\r\n",
        "Voice: dry\nStep 1: Ebb and flow\nSTEP_2: Flood\n3.",
        "Voice: dry\n- Ebb and flow\n* Flood",
    ],
)
def test_a_plan_is_read_as_people_type_it(text):
    plan = Outline(["Ebb and flow", "Flood"], "Voice: dry")
    assert Outline.of(text) == Outline.of(str(plan)) == plan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plan": " "}, "no steps"),
        ({"plan": ["Ebb", 3]}, "list of steps"),
        ({"plan": ["Ebb"] * 201}, "at most 200"),
        ({"written": ["It ebbs."]}, "needs a plan"),
        ({"plan": ["Ebb"], "written": ["It ebbs."]}, "still to be written"),
        ({"plan": ["Ebb"], "plain": True}, "cannot be combined"),
        ({"plan_only": True, "requirements": Choice(["a", "b"])}, "cannot be combined"),
        ({"plan_only": True, "requirements": MaxWordLength(6)}, "cannot be combined"),
        ({"plan": "Ebb\nFlood", "written": ["Extraordinary."], "requirements": MaxWordLength(6)}, "breaks"),
    ],
)
def test_a_bad_plan_is_refused(options, message):
    with pytest.raises(InvalidInputError, match=message):
        scripted_decoder(Novelist()).run(LONG_REQUEST, **options)


def with_rules(script, **checks):
    script.tests |= checks
    return scripted_decoder(script)


def test_rules_on_the_layout_hold_for_every_part():
    checks = {"Split": 'exactly 4 sections; divided by "+++"; each section starts with "Part X"'}
    same = "Moon: it pulls at the water"
    decoder = with_rules(Novelist(steps={1: same, 2: same}), **checks)
    answer = decoder.decode(f"{LONG_REQUEST} Split it into 4 sections by +++, each headed Part X.")
    assert [part[:6] for part in answer.split("\n\n+++\n\n")] == [f"Part {n}" for n in range(1, 5)]


def test_a_heading_that_breaks_a_rule_on_words_is_not_dictated():
    decoder = with_rules(Novelist(steps={2: "Moon: its pull"}), Avoid='no "moon"')
    assert "Moon" not in decoder.decode(f"{LONG_REQUEST} Avoid the word moon.")


def test_a_stop_text_in_a_part_that_was_written_ahead_ends_the_answer():
    assert parts_in(scripted_decoder(Novelist()).decode(LONG_REQUEST, stop="part2")) == {1}


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_a_part_that_begins_with_a_heading_of_its_own_is_not_lost(abilities):
    script = Novelist(form="prose")

    def titling(request):
        said = script(request)
        return f"## Mine\n\n{said}" if str(said).startswith("So part") else said

    plan = ["Ebb (400 words)", "Slack (400 words)", "Flood (400 words)"]
    assert parts_in(scripted_decoder(titling, abilities).decode("Write on tides.", plan=plan)) == {1, 2, 3}


def test_headings_alone_are_no_answer():
    with pytest.raises(EmptyReplyError):
        scripted_decoder(Novelist(pace=0)).run(LONG_REQUEST)


def test_a_step_that_is_left_out_leaves_the_plan_too():
    script = Novelist(form="story")
    events = scripted_decoder(
        lambda request: "" if "<!-- Slack" in request.prefix else script(request)
    ).stream("Write on tides.", plan=[f"{name} (200 words)" for name in ("Ebb", "Slack", "Flood")])
    [revised] = [event for event in events if isinstance(event, Reviewed) and event.verdict == "revise"]
    assert revised.plan == ["Ebb (200 words)", "Flood (200 words)"]


def test_what_was_written_streams_once_whichever_draft_wins():
    scores = iter(range(99))
    *events, last = scripted_decoder(Novelist()).stream(
        LONG_REQUEST,
        plan=["Ebb", "Flood"],
        written=["It ebbs."],
        requirements=Score(lambda text: next(scores)),
    )
    assert "".join(event.text for event in events if isinstance(event, Text)) == last.result.answer


def test_no_plan_is_given_for_a_request_that_the_model_declines():
    script = Novelist()
    script.declines = lambda line: True
    assert scripted_decoder(script).preview_plan(LONG_REQUEST, system="Be careful.") == Outline([])


def test_a_detailed_brief_is_no_source_for_the_text():
    script = Novelist()

    def takes_it_for_a_document(request):
        for examples, label in ((GENRE, DOCUMENT), (PURPOSE, FACT)):
            if continues(request, examples):
                return next(option for option in request.options if option.strip() == label)
        return script(request)

    takes_it_for_a_document.tests = script.tests
    brief = (
        f"{LONG_REQUEST} It is for curious adults who have never seen the sea. " + "Go from the moon on. " * 4
    )
    decoder = scripted_decoder(takes_it_for_a_document)
    result = decoder.run(brief)
    assert any(continues(request, PURPOSE) for request in decoder.scheduler.backend.requests)
    assert (len(result.steps), result.evidence) == (7, [])


@pytest.mark.parametrize("check", ["at least 3 items", "exactly 3 bullets", "at least 1 paragraph"])
def test_a_few_short_parts_do_not_become_the_whole_of_a_long_text(check):
    result = with_rules(Novelist(), Name=check).preview_plan(f"{LONG_REQUEST} Name 3 dangers.")
    assert len(result.steps) == 7


def test_parts_that_come_out_very_thin_are_topped_up_twice():
    script = Novelist(pace=0.25)
    scripted_decoder(script).run(LONG_REQUEST)
    assert script.parts_written.count(3) == 3


def test_a_last_paragraph_that_would_run_on_is_ended():
    script, numbers = Novelist(pace=3), iter(range(9999))

    def never_ends(request):
        if LAST_PARAGRAPH in request.prefix:
            return "\n\n".join(f"Then x{n} met y{n} near z{n}." for n in islice(numbers, 300))
        return script(request)

    never_ends.tests = script.tests
    assert 200 < len(scripted_decoder(never_ends).run(LONG_REQUEST).steps[-1].split()) < 350


def test_a_text_that_is_written_again_is_reported_with_its_own_plan():
    class Replanning(Novelist):
        def _plan(self, prefix, parts):
            self.steps = {2: f"H2: {'later' if self.parts_written else 'earlier'}"}
            return super()._plan(prefix, parts)

    verdicts = iter([False])
    rule = Check(lambda text: next(verdicts, True), "Be apt")
    result = scripted_decoder(Replanning()).run(LONG_REQUEST, requirements=rule)
    assert result.plan[1].startswith("# H2: later")
    assert len(result.plan) == len(result.steps)


def instead(script, direction, reply):
    """The script, but for the passages whose comment holds that direction."""

    def said(request):
        return reply(request) if direction in request.prefix.rpartition("<!--")[2] else script(request)

    said.tests = script.tests
    return said


@pytest.mark.parametrize("temperature", [None, 0])
def test_a_top_up_that_restates_the_text_is_rejected_and_sampled_again(temperature):
    script, asked = Novelist(form="prose", pace=0.3), []

    def copies_once(request):
        asked.append(request)
        return (
            request.prefix.rpartition("\n\n<!--")[0].rpartition("-->")[2]
            if len(asked) == 1
            else script(request)
        )

    decoder = scripted_decoder(instead(script, PLANNING[PROSE].more, copies_once))
    result = decoder.run(LONG_REQUEST, temperature=temperature)
    sentences = re.findall(r"So .*?\.", result.answer)
    assert len(set(sentences)) == len(sentences)
    assert "rejected a passage, since it said nothing new" in [one.reason for one in result.revisions]
    first, second, *_ = asked
    assert (second.prefix, second.sampling.seed != first.sampling.seed) == (first.prefix, True)
    assert second.sampling.temperature > 0


def test_a_top_up_that_a_server_fails_leaves_the_part_as_it_was():
    script = instead(Novelist(pace=0.3), PLANNING[PROSE].more, lambda request: ServerError("down"))
    assert list(map(parts_in, scripted_decoder(script).run(LONG_REQUEST).steps)) == [{n} for n in range(1, 8)]


def test_parts_that_are_written_side_by_side_are_topped_up_side_by_side():
    script, at_once = Novelist(pace=0.4), []

    def counting(request):
        at_once.append(len(backend.open))
        return script(request)

    decoder = scripted_decoder(instead(script, PLANNING[PROSE].more, counting))
    backend = decoder.scheduler.backend
    decoder.run(LONG_REQUEST)
    assert max(at_once) >= 4


def test_under_a_system_prompt_only_the_opening_is_asked_whether_it_declines():
    script, asked = Novelist(pace=0.4), []
    script.declines = asked.append
    scripted_decoder(script).run(LONG_REQUEST, system="Be kind.")
    assert len(asked) == 1


def test_a_callers_check_sees_the_text_only_with_its_last_paragraph():
    seen = []
    scripted_decoder(Novelist(pace=3)).run(
        LONG_REQUEST, requirements=Check(lambda text: not seen.append(text), "Be apt")
    )
    assert [text.endswith(FAREWELL) for text in seen] == [True]


def test_a_thin_part_that_restates_the_text_is_written_again_for_its_own_point():
    script, asked = Novelist(form="prose", pace=0.3), []

    def copies_once(request):
        asked.append(request)
        return script(request) if asked[1:] else request.prefix.partition("-->")[2].partition("<!--")[0]

    copying = instead(instead(script, "3. H3", copies_once), PLANNING[PROSE].more, lambda request: "")
    assert list(map(parts_in, scripted_decoder(copying).run(LONG_REQUEST).steps)) == [
        {n} for n in range(1, 8)
    ]


@pytest.mark.parametrize("number", [1, 7])
def test_a_loop_that_fills_a_part_ends_only_that_part(number):
    turn = " ".join(f"w{n}" for n in range(85)) + ". "
    script = instead(Novelist(form="prose"), f"{number}. H{number}", lambda request: turn * 30)
    result = scripted_decoder(script).run(LONG_REQUEST)
    assert (len(result.steps), result.finish_reason, result.answer.count("w84")) == (7, "stop", 1)
    assert FAREWELL in result.steps[-1] or number < 7
