"""A free draft comes first, and then repairs under masks."""

from dataclasses import replace

import pytest
from scripted import LOCAL, PLAIN_SERVER, drafts, scripted_decoder
from scripted_reader import Reader

from deliberate_decoding import Planned, RequirementResult, ServerError, Text
from deliberate_decoding.runtime.clock import Clock

MASKING = replace(LOCAL, masks=True)
REQUEST = "Explain trees. No commas. Never use the word bark."
TESTS = {"commas": 'no ","', "word bark": 'no "bark"'}
KEEPS, BREAKS = "Trees drink water.", "Trees have bark."


def answer(write, request=REQUEST, tests=TESTS, script=None, **options):
    decoder = scripted_decoder(Reader(tests, write, **script or {}), MASKING)
    events = list(decoder.stream(request, **options))
    assert sum(isinstance(event, Planned) for event in events) == 1
    pieces = [event.text for event in events if isinstance(event, Text)]
    assert "".join(pieces) == events[-1].result.answer
    return events[-1].result, drafts(decoder.scheduler.backend), pieces


def test_a_free_draft_that_keeps_the_rules_is_the_answer():
    result, [only], _ = answer(KEEPS)
    assert (result.answer, only.constraint, only.messages[0].content) == (KEEPS, None, REQUEST)
    assert result.requirements == [
        RequirementResult("Use no commas", True, "No commas."),
        RequirementResult('Do not use "bark"', True, "Never use the word bark."),
    ]


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
def test_a_repair_sees_the_failure_and_all_rules_on_words_are_masked(effort):
    def write(request):
        return KEEPS if request.messages[-1].content.endswith('\n- Do not use "bark"') else BREAKS

    result, written, _ = answer(write, effort=effort)
    mask = written[-1].constraint
    assert (result.answer, mask.barred, len(mask.patterns)) == (KEEPS, ("bark",), 1)
    assert [draft.way for draft in result.drafts if draft.kept][-1] == "repaired"


def test_json_gets_its_grammar_once_the_free_draft_has_failed():
    result, *_ = answer(
        lambda request: "[1]" if request.constraint else "One.", "List trees as JSON.", {"JSON": "JSON"}
    )
    assert (result.answer, len(result.revisions)) == ("[1]", 1)


def test_where_nothing_does_better_the_models_own_answer_stands():
    result, *_ = answer(lambda request: BREAKS + " So." * bool(len(request.messages) > 1))
    assert (result.answer, [rule.met for rule in result.requirements]) == (BREAKS, [True, False])


def test_a_rule_with_no_check_neither_holds_text_back_nor_replaces_the_draft():
    text = "Trees drink water. They eat light."
    result, written, pieces = answer(text, "Explain trees. Make it rhyme.", {"it rhyme": "other"})
    assert (result.answer, len(written), len(pieces)) == (text, 1, 2)
    assert result.requirements == [RequirementResult("Make it rhyme.", None, "Make it rhyme.")]


@pytest.mark.parametrize(("text", "met"), [(KEEPS, None), ("Trees, water.", False)])
def test_a_rule_is_met_only_if_all_of_its_sentence_was_checked(text, met):
    tests = {"no commas": 'no ","', "in rhyme": "other", "One line": "exactly 1 line"}
    result, *_ = answer(text, "Explain trees in rhyme, with no commas. One line.", tests)
    assert [rule.met for rule in result.requirements] == [met, None, True]


def test_a_reading_that_is_not_confirmed_leaves_the_draft_alone():
    rule = "No two words in a row share a letter"
    result, written, _ = answer(
        KEEPS, f"Explain trees. {rule}.", {rule: "exactly 2 words"}, {"misread": "two"}
    )
    assert (result.answer, len(written)) == (KEEPS, 1)
    assert result.requirements == [RequirementResult(f"{rule}.", None, f"{rule}.")]


def test_more_samples_are_written_for_a_short_answer_that_still_breaks_a_rule():
    def write(request):
        return "Trees grow." if (request.sampling.seed or 0) > 7_000_000 else KEEPS

    result, *_ = answer(write, "Explain trees in two words.", {"two words": "exactly 2 words"})
    assert result.answer == "Trees grow."


def test_a_repair_that_a_server_fails_leaves_the_first_draft():
    result, *_ = answer(
        lambda request: BREAKS if request.messages[-1].content == REQUEST else ServerError("down")
    )
    assert result.answer == BREAKS


def test_a_held_answer_is_given_out_in_its_steps():
    decoder = scripted_decoder(
        Reader(TESTS, "Trees drink water. They eat light."), MASKING, step_max_tokens=4
    )
    assert [event.step for event in decoder.stream(REQUEST) if isinstance(event, Text)] == [1, 2]


SUMMARY = "Sum up in 3 bullets what was decided, the cost and who acts."
BULLETS = {"3 bullets": "exactly 3 bullets"}


def test_sub_bullets_are_no_bullets():
    whole = "- Nordvik won.\n- It costs 44.\n- Timeline:\n  - Marcus writes.\n  - Priya calls."
    result, written, _ = answer(whole, SUMMARY, BULLETS)
    assert (result.answer, result.requirements[0].met, len(written)) == (whole, True, 1)


@pytest.mark.parametrize(
    ("repair", "is_kept"),
    [
        ("- Nordvik won.\n- It costs 44.\n- Marcus writes.", True),
        ("- Nordvik won.\n- It costs 44.\n- **Timeline:**", False),
        ("- Nordvik won.\n- It costs 44.\n- That is all.", False),
    ],
)
def test_a_repair_is_kept_only_if_it_loses_nothing_that_was_asked_for(repair, is_kept):
    own = "Nordvik won. It costs 44. Marcus writes."
    reader = Reader(
        BULLETS, lambda request: repair if len(request.messages) > 1 else own, asks=("Cost", "Who acts")
    )

    def script(request):
        asked = request.messages[-1].content
        if "Who acts" in asked and "Yes or No" in asked:
            return (
                "Yes"
                if any(word in request.messages[-2].content for word in ("Marcus", "Timeline"))
                else "No"
            )
        return reader(request)

    script.tests = BULLETS
    result = scripted_decoder(script, PLAIN_SERVER).run(SUMMARY)
    assert (result.answer, result.verified) == ((repair, None) if is_kept else (own, False))


WHOLE = "- Nordvik won the tender.\n- It costs 44.\n- " + " ".join(f"w{n}" for n in range(60)) + " Marcus."


def raced(quick, on_judging=lambda: None):
    """The result, and the texts that were asked about an ask, if one rewrite ends long before the others."""
    own, judged = "Nordvik won. It costs 44. Marcus writes.", []

    def write(request):
        return WHOLE if request.sampling.temperature else quick if len(request.messages) > 1 else own

    reader = Reader(BULLETS, write, asks=("Cost", "Who acts"))

    def script(request):
        asked = request.messages[-1].content
        if "Who acts" in asked and "Yes or No" in asked:
            judged.append(request.messages[-2].content)
            if judged[-1] == own:
                on_judging()
            return "Yes" if "Marcus" in judged[-1] else "No"
        return reader(request)

    script.tests = BULLETS
    return scripted_decoder(script, PLAIN_SERVER).run(SUMMARY), judged


@pytest.mark.parametrize("last", ["That is all.", "**Marcus:**"])
def test_a_rewrite_that_passes_and_loses_content_leaves_the_others_to_end(last):
    result, _ = raced(f"- Nordvik won.\n- It costs 44.\n- {last}")
    assert result.answer == WHOLE
    assert "repaired again" not in [one.way for one in result.drafts]


def test_a_rewrite_that_is_kept_ends_the_others_and_is_not_judged_again():
    quick = "- Nordvik won.\n- It costs 44.\n- Marcus writes."
    result, judged = raced(quick)
    assert (result.answer, [one.way for one in result.drafts[1:]]) == (quick, ["repaired"])
    assert judged.count(quick) == 1


def test_a_rewrite_that_loses_content_is_not_let_in_once_it_is_too_late_to_ask(monkeypatch):
    quick = "- Nordvik won.\n- It costs 44.\n- That is all."
    result, _ = raced(quick, lambda: monkeypatch.setattr(Clock, "used", 1))
    assert result.answer == "Nordvik won. It costs 44. Marcus writes."
