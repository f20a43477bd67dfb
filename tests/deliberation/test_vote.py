"""A choice is put to a vote."""

from dataclasses import replace

import pytest
from scripted import LOCAL, is_planning, scripted_decoder

from deliberate_decoding import Choice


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


@pytest.mark.parametrize(("others", "verified"), [("yes", None), ("no", False)])
def test_the_caller_is_told_when_the_drafts_disagree(others, verified):
    def script(request):
        if is_planning(request):
            return " It has lungs" if request.sampling.temperature else " It swims"
        return others if "lungs" in request.messages[-1].content else "yes"

    result = scripted_decoder(script, replace(LOCAL, masks=True)).run(
        "Is it?", requirements=Choice("yes", "no")
    )
    assert (result.answer, result.verified, result.evidence[0].kind) == (others, verified, "agreement")
