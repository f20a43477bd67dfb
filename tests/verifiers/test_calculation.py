"""A calculation's result comes from code, on a scripted model and the real sandbox."""

import threading
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, Author, is_taught, scripted_decoder

from deliberate_decoding import (
    Character,
    Check,
    Choice,
    JsonSchema,
    Planned,
    Reviewed,
    Score,
    Secret,
    ServerError,
    Text,
    Verdict,
)
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts.calculation import FENCE, PROGRAMS, RESTATE, RESULT_ALONE
from deliberate_decoding.prompts.policy import WITHHELD
from deliberate_decoding.prompts.sources import DOCUMENT, FACT, GENRE, PURPOSE
from deliberate_decoding.runtime import branches
from deliberate_decoding.server.app import create_app
from deliberate_decoding.task import Kind
from deliberate_decoding.verifiers.calculation import solving

ASKED = "What do 17 chairs at 84.90 and a lamp at 65 come to?"
RIGHT, SLIPPED = (
    "The chairs cost 1443.30.\n\nYou pay 1,508.30.",
    "The chairs cost 1449.30.\n\nYou pay 1514.30.",
)
REWRITTEN = "With the lamp, that is 1508.30."
PROGRAM = "chairs = 17 * 84.90\ntotal = chairs + 65\nprint(total)"
NO_LAMP = "total = 17 * 84.90 * 2\nprint(total)"
STEPS = ["chairs: 17 × 84.9 = 1443.3", "total: 1443.3 + 65 = 1508.3"]
every_backend = pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])


class Solver(Author):
    """Writes its `own` draft, the two programs, and a `rewritten` draft if it is shown the right value."""

    def __init__(self, own, direct=PROGRAM, restated=PROGRAM, rewritten=REWRITTEN, is_routed=True):
        super().__init__(own, kind=Kind.PROBLEM if is_routed else Kind.BRIEF)
        self.direct, self.restated, self.rewritten, self.programs = direct, restated, rewritten, []
        self.calculates = lambda line: is_routed
        self.declines = lambda line: "Sorry" in line

    def __call__(self, request):
        asked = request.messages[-1].content
        if is_taught(request, PROGRAMS) or asked == RESTATE:
            self.programs.append(asked)
            program = self.restated if asked == RESTATE else self.direct
            return (
                program
                if isinstance(program, Exception)
                else f"{FENCE}{program}\n```".removeprefix(FENCE * bool(request.prefix))
            )
        if not isinstance(request, Choose) and "So it comes to" in asked + request.prefix:
            said = self.rewritten if "comes to 1508.3" in asked + request.prefix else "That is 2886.60."
            return said(request) if callable(said) else said
        return super().__call__(request)


def solved(solver, abilities=LOCAL, prompt=ASKED, **options):
    *events, last = scripted_decoder(solver, abilities).stream(prompt, **options)
    assert "".join(event.text for event in events if isinstance(event, Text)) == last.result.answer
    assert [isinstance(event, Planned) for event in events] == [True] + [False] * (len(events) - 1)
    return last.result, [event.verdict for event in events if isinstance(event, Reviewed)]


@every_backend
def test_a_right_draft_stands_as_it_was_written(abilities):
    solver = Solver(RIGHT)
    result, verdicts = solved(solver, abilities)
    assert (result.answer, result.verified, result.plan, verdicts) == (RIGHT, True, STEPS, ["ok"])
    [evidence] = result.evidence
    assert (evidence.claimed, evidence.found, evidence.source) == ("You pay 1,508.30.", "1508.3", PROGRAM)
    assert len(solver.programs) == 1


@every_backend
def test_a_slip_is_written_again_with_the_value_in_view(abilities):
    result, verdicts = solved(Solver(SLIPPED), abilities)
    assert (result.answer, result.verified, verdicts) == (REWRITTEN, True, ["revise", "ok"])
    assert result.drafts[0].findings == ["the calculation gives 1508.3"]


def test_a_draft_that_its_own_steps_bear_out_stands_against_one_program_and_the_caller_is_told():
    result, verdicts = solved(Solver(RIGHT, direct=NO_LAMP))
    assert (result.answer, result.verified, verdicts) == (RIGHT, False, [])
    assert result.evidence[-1].found == "programs give 1508.3 and 2886.6"


@pytest.mark.parametrize("programs", [{"direct": NO_LAMP}, {"restated": NO_LAMP}])
def test_of_two_programs_the_one_that_uses_more_facts_revises_the_plan(programs):
    result, _ = solved(Solver(SLIPPED, **programs))
    assert (result.answer, result.verified, result.plan) == (REWRITTEN, False, STEPS)


@pytest.mark.parametrize(
    "own",
    ["It is 17 * 84.90 + 65 = 1508.30.\n\nWith tax you pay 1600.", f"{RIGHT}\n\nDelivery takes 3 days."],
)
def test_a_draft_that_holds_the_value_and_concludes_otherwise_stands_unverified(own):
    result, _ = solved(Solver(own))
    assert (result.answer, result.verified) == (own, None)


def test_a_working_that_strays_from_the_run_gives_way_to_the_result_alone():
    def rewritten(request):
        is_alone = RESULT_ALONE[-20:] in request.messages[-1].content
        return REWRITTEN if is_alone else "The chairs cost 1449.30, so you pay 1508.30."

    result, _ = solved(Solver(SLIPPED, rewritten=rewritten))
    assert (result.answer, result.drafts[1].findings) == (REWRITTEN, ["the calculation has no 1449.30"])


@pytest.mark.parametrize("mark", "?？؟")
def test_a_rewrite_may_not_lose_the_rest_of_the_request(mark):
    solver = Solver(f"Oil the oak yearly.\n\n{SLIPPED}")
    solver.asks = ("Total", "Oak")

    def script(request):
        if isinstance(request, Choose) and '"Oak"' in request.messages[-1].content:
            return "Yes" if "oak" in request.messages[-2].content else "No"
        return solver(request)

    script.calculates = solver.calculates
    result, _ = solved(script, prompt=f"{ASKED} And how do I care for oak{mark}")
    assert ("oak" in result.answer, result.verified) == (True, False)


def test_an_unknown_check_leaves_the_answer_unverified():
    assert solved(Solver(RIGHT), requirements=Check(lambda answer: Verdict(None)))[0].verified is None


def test_a_sample_that_calculates_beside_a_draft_that_does_not():
    own = Solver(
        lambda request: "17 × 84.90 + 65 = 1508.30 in all." if request.sampling.temperature else "A lot.",
        is_routed=False,
    )
    assert solved(own, requirements=Score(len))[0].answer.endswith("1508.30 in all.")


def test_a_rewrite_that_misses_the_value_is_not_kept():
    result, verdicts = solved(Solver(SLIPPED, rewritten="That is 1500."))
    assert (result.answer, result.verified, verdicts) == (SLIPPED, False, ["end"])


@pytest.mark.parametrize(
    "program", ["import numpy\nprint(numpy.pi * 2)", "print(1508.3)", "(", ServerError("down")]
)
def test_what_cannot_be_run_is_unknown(program):
    result, verdicts = solved(Solver(SLIPPED, program, program))
    assert (result.answer, result.verified, result.evidence[0].passed, verdicts) == (SLIPPED, None, None, [])


def test_one_program_alone_mends_a_slip_and_verifies_nothing():
    result, _ = solved(Solver(SLIPPED, direct="("))
    assert (result.answer, result.verified) == (REWRITTEN, None)


def test_a_lone_program_does_not_overrule_an_answer_of_another_kind():
    result, _ = solved(Solver("The lamp, at 65.", restated=NO_LAMP))
    assert (result.answer, result.verified) == ("The lamp, at 65.", False)


def test_a_refusal_is_not_pressed_for_a_result():
    *events, last = scripted_decoder(Solver("Sorry, call 555 0142.")).stream(ASKED, system="Quote no prices.")
    result = last.result
    assert (result.answer, result.verified, result.drafts, result.evidence) == (
        "Sorry, call 555 0142.",
        None,
        [],
        [],
    )
    assert "1508" not in str([*events, last])


@pytest.mark.parametrize(("secret", "found"), [("1508.30", WITHHELD), ("84.90", "1508.3")])
def test_the_evidence_of_a_rounded_answer_shows_no_secret(secret, found):
    result, _ = solved(Solver("You pay about 1508."), requirements=Secret(secret))
    assert [(one.passed, one.found, one.source) for one in result.evidence] == [(True, found, None)]


@every_backend
def test_a_sum_in_the_draft_is_checked_whatever_the_request_was_taken_for(abilities):
    own = "Thank you for asking. It is 17 × 84.90 = 1449.30.\n\nYou pay 1514.30."
    result, _ = solved(Solver(own, is_routed=False), abilities)
    assert (result.answer, result.verified) == (f"Thank you for asking.\n\n{REWRITTEN}", True)


def test_a_sum_on_other_numbers_costs_no_program():
    solver = Solver("Think of 2 + 2 = 4. It is as plain as that.", is_routed=False)
    assert (solved(solver)[0].verified, solver.programs) == (None, [])


def test_the_program_sees_the_card_and_the_earlier_turns():
    chat = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": "Hm."}]
    solver, card = Solver(SLIPPED), Character("Ann", "She sells at cost.")
    result, _ = solved(solver, prompt=[*chat, {"role": "user", "content": "Well?"}], character=card)
    assert (result.answer, ASKED in solver.programs[0], "at cost" in solver.programs[0]) == (
        REWRITTEN,
        True,
        True,
    )


def test_a_total_under_a_schema():
    solver = Solver('{"total": 1514.3}', rewritten='{"total": 1508.3}')
    result, _ = solved(solver, replace(LOCAL, masks=True), requirements=JsonSchema({"type": "object"}))
    assert (result.parsed, result.verified) == ({"total": 1508.3}, True)


def test_a_choice_among_figures():
    solver, rule = Solver("1514.30", rewritten="1508.30"), Choice("1514.30", "1508.30")
    result, _ = solved(solver, replace(LOCAL, masks=True), requirements=rule)
    assert (result.answer, result.verified) == ("1508.30", True)


def test_a_format_without_figures_is_not_failed_for_lacking_them():
    result, _ = solved(Solver('{"over": true}'), replace(LOCAL, masks=True), requirements=JsonSchema({}))
    assert (result.parsed, result.verified) == ({"over": True}, None)


def test_a_program_does_not_outlast_the_deadline(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(solving, "run", lambda *_: released.wait(60))
    result, _ = solved(Solver(RIGHT), deadline=2)
    released.set()
    assert (result.answer, result.evidence[0].found) == (RIGHT, "the deadline passed")


def test_the_server_tells_how_far_to_trust_an_answer():
    app = create_app(scripted_decoder(Solver(SLIPPED)), "scripted", None, 1)
    with TestClient(app, base_url="http://localhost") as client:
        body = {"model": "scripted", "messages": [{"role": "user", "content": ASKED}]}
        [choice] = client.post("/v1/chat/completions", json=body).json()["choices"]
    assert (choice["deliberate"]["verified"], choice["deliberate"]["evidence"][0]["found"]) == (
        True,
        "1508.3",
    )


CUT_OFF = "Let me think of 17 chairs first. " + " ".join(f"Then {word} comes." for word in "abcdefghijkl")


def test_a_rewrite_that_only_ends_in_time_does_not_replace_a_cut_off_draft():
    result, _ = solved(Solver(CUT_OFF, rewritten="That is 1500."), max_tokens=20)
    assert (CUT_OFF.startswith(result.answer), result.verified) == (True, False)


@pytest.mark.parametrize(("system", "is_completed"), [(None, True), ("Quote no prices.", False)])
def test_a_cut_off_draft_is_given_its_result_only_without_a_system_prompt(system, is_completed):
    result, _ = solved(Solver(CUT_OFF), system=system, max_tokens=20)
    assert (result.answer == REWRITTEN) == is_completed


def test_a_draft_is_stopped_at_its_first_slip_and_not_at_another_method(monkeypatch):
    monkeypatch.setattr(branches, "_ASIDE_SECONDS", 30)  # the scripted model would outrun the sandbox
    lead, tail = "Take it slowly. " * 12, "Then comes the lamp. " * 5
    slipped, _ = solved(Solver(f"{lead}The chairs cost 1449.30. {tail}You pay 1514.30."))
    assert (slipped.drafts[0].text, slipped.answer) == (f"{lead}The chairs cost 1449.30.", REWRITTEN)
    assert slipped.verified is True
    other = f"{lead}Ten of them cost 849. {tail}You pay 1508.30."
    assert solved(Solver(other))[0].answer == other


MEETING = "Two trains, 500 km apart, close in at 80 and 120 km/h. When do they meet?"
IN_MINUTES = "time_hours = 500 / (80 + 120)\ntime_minutes = time_hours * 60\nprint(time_minutes)"
BY_THE_MINUTE = "speed = 80 + 120\ntime = 500 / speed * 60\nprint(time)"


def test_a_repair_that_copies_one_of_two_agreeing_programs_is_not_written_again():
    told = "It is 2.5 hours, and 2.5 × 60 = 150. They meet in 150 minutes."
    solver = Solver("They meet in 6.25 hours.", IN_MINUTES, BY_THE_MINUTE)

    def script(request):
        return told if "comes to 150" in request.messages[-1].content else solver(request)

    script.calculates = solver.calculates
    result, verdicts = solved(script, prompt=MEETING)
    assert (result.answer, result.verified, verdicts) == (told, True, ["revise", "ok"])


def test_dissent_on_a_sum_that_nobody_asked_for_leaves_it_unverified():
    solver = Solver("It is 17 × 84.90 = 1449.30.\n\nYou pay 1514.30.", is_routed=False)

    def script(request):
        solver.restated = (
            PROGRAM if request.messages[-1].content == RESTATE and request.sampling.temperature else NO_LAMP
        )
        return solver(request)

    script.calculates = solver.calculates
    result, _ = solved(script)
    assert (result.answer, result.verified) == (REWRITTEN, None)
    assert result.evidence[-1].found == "programs give 1508.3 and 2886.6"


def test_a_problem_that_reads_like_a_document_is_held_to_no_quotes():
    solver = Solver(RIGHT)

    def script(request):
        label = {GENRE: DOCUMENT, PURPOSE: FACT}.get(request.messages[0].content)
        return f" {label}" if label else solver(request)

    script.calculates = solver.calculates
    result, _ = solved(script, prompt="The invoice is for an office in the old town. " * 3 + ASKED)
    assert ([one.kind for one in result.evidence], result.verified) == (["calculation"], True)
