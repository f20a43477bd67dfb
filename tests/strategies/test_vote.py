"""Problems with one answer, and choices."""

from dataclasses import replace

import pytest
from scripted import LOCAL, Author, drafts, is_planning, scripted_decoder

from deliberate_decoding import Choice
from deliberate_decoding.strategies.routing import Kind

PROBLEM = "Ann has 12 eggs and eats 5. How many are left?"
SLOW = "Let me think it all through. " * 3


def solved(*solutions, **options):
    waiting = list(solutions)
    decoder = scripted_decoder(Author(lambda request: waiting.pop(0), kind=Kind.PROBLEM))
    return decoder.run(PROBLEM, **options), decoder.scheduler.backend


def test_the_majority_wins_with_a_solution_that_reaches_its_answer():
    result, backend = solved("She has 8.", "That leaves 7.", "So the answer is 7.")
    assert (result.answer, backend.most_open) == ("That leaves 7.", 3)
    assert [round(draft.score, 2) for draft in result.drafts] == [0.33, 0.67, 0.67]
    assert drafts(backend)[0].messages[-1].content == PROBLEM


@pytest.mark.parametrize(("effort", "quick", "slow"), [("medium", 2, 1), ("high", 3, 4)])
def test_the_rest_are_dropped_once_enough_agree(effort, quick, slow):
    result, _ = solved(*["It is 7."] * quick, *[f"{SLOW}It is 9."] * slow, effort=effort)
    assert (result.answer, len(result.drafts)) == ("It is 7.", quick)


def test_the_models_own_solution_decides_a_tie():
    assert solved(f"{SLOW}It is 7.", "It is 8.", "It is 9.")[0].answer.endswith("7.")


def test_a_solution_that_was_cut_off_has_no_vote():
    cut = f"First 9. {SLOW}"
    assert solved(cut, cut, "It is 7.", max_tokens=10)[0].answer == "It is 7."


def test_of_the_winners_one_whose_sums_hold_is_shown():
    result, _ = solved("Now 12 - 5 = 17, no, the answer is 7.", "Now 12 - 5 = 7.", SLOW * 3)
    assert result.answer == "Now 12 - 5 = 7."


def test_without_numbers_the_models_own_solution_stands():
    assert solved("The knight lies.", "The knave lies.", "The knave lies.")[0].answer == "The knight lies."


@pytest.mark.parametrize(("wanted", "solutions"), [(" text", 1), (" number", 3)])
def test_what_was_taken_for_a_problem_is_voted_on_only_if_it_wants_a_number(wanted, solutions):
    author = Author("Two cats sat on 1 mat.", kind=Kind.PROBLEM)

    def script(request):
        return wanted if wanted in getattr(request, "options", ()) else author(request)

    decoder = scripted_decoder(script)
    assert decoder.run("Write a verse about 2 cats.").answer == "Two cats sat on 1 mat."
    assert len(drafts(decoder.scheduler.backend)) == solutions


def test_low_effort_makes_one_solution():
    result, backend = solved("It is 7.", effort="low")
    assert (result.answer, len(drafts(backend))) == ("It is 7.", 1)


@pytest.mark.parametrize(
    ("options", "answer"), [({}, "no"), ({"effort": "low"}, "yes"), ({"plain": True}, "yes")]
)
def test_a_choice_is_voted_on_from_different_notes(options, answer):
    def script(request):
        if is_planning(request):
            return " It has lungs" if request.sampling.temperature else " It swims"
        return "no" if "lungs" in request.messages[-1].content else "yes"

    decoder = scripted_decoder(script, replace(LOCAL, masks=True))
    result = decoder.run("Is a whale a fish?", requirements=Choice("yes", "no"), **options)
    assert (result.answer, result.plan == ["It has lungs"]) == (answer, answer == "no")
