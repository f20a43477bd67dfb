"""Rules in a request's own words, from the model's reading of them to the finished answer."""

import itertools
from dataclasses import replace

import pytest
from scripted import LOCAL, PLAIN_SERVER, drafts, scripted_decoder
from scripted_reader import PARTS, Reader, is_reading

from deliberate_decoding import Character, MaxWordLength, Text
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.task import Kind

MASKING = replace(LOCAL, masks=True)


def answer(request, tests, abilities=MASKING, **settings):
    options = {name: settings.pop(name) for name in ("max_tokens", "read_rules", "plain") if name in settings}
    decoder = scripted_decoder(Reader(tests, **settings), abilities)
    events = list(decoder.stream(request, effort="low", **options))
    result = events[-1].result
    pieces = [event.text for event in events if isinstance(event, Text)]
    assert "".join(pieces) == result.answer
    return result, pieces, decoder.scheduler.backend.requests


def readings(requests):
    return [request for request in requests if is_reading(request)]


def all_met(result, count):
    return [rule.met for rule in result.requirements] == [True] * count


@pytest.mark.parametrize("off", [{"read_rules": False}, {"plain": True}])
def test_reading_can_be_left_out(off):
    result, _, requests = answer("Explain trees without commas.", {"commas": 'no ","'}, **off)
    assert (result.requirements, readings(requests)) == ([], [])


def laid_out(*parts):
    """A writer that keeps no count until it is led part by part."""
    parts = iter(parts or PARTS)
    return lambda request: next(parts) if "<!--" in request.prefix else "Trees grow."


def test_paragraphs_are_laid_out_and_a_model_cannot_add_one():
    request = "Explain trees in 3 paragraphs divided by ***. Start paragraph 2 with the word green."
    tests = {"divided": 'exactly 3 paragraphs; divided by "***"', "green": 'paragraph 2 starts with "green"'}
    result, *_ = answer(request, tests, whole=laid_out())
    assert (len(result.steps), all_met(result, 3)) == (3, True)
    assert result.answer.split("\n\n***\n\n")[1] == "Green Leaves turn light into sugar for the whole tree."


@pytest.mark.parametrize("mark", ["***", "====="])
@pytest.mark.parametrize("opening", ["{}\n\n", "\n{} \n"])
def test_a_separator_that_the_model_writes_too_stands_once(mark, opening):
    request = f"Explain trees in 3 paragraphs divided by {mark}."
    tests = {"divided": f'exactly 3 paragraphs; divided by "{mark}"'}
    first, *later = PARTS
    doubled, *_ = answer(
        request, tests, whole=laid_out(first, *(opening.format(mark) + one for one in later))
    )
    clean, *_ = answer(request, tests, whole=laid_out())
    assert (doubled.answer, doubled.answer.count(mark)) == (clean.answer, 2)


def test_a_model_that_ends_early_is_led_on_to_the_parts_that_are_left():
    request, tests = "Explain trees in 4 sections.", {"sections": "exactly 4 sections"}
    result, *_ = answer(request, tests, whole=laid_out())
    assert (result.answer.count("## "), all_met(result, 1)) == (4, True)


class Lister(Reader):
    ITEMS = (" Roots drink.", " Leaves eat light.", " Bark guards.", " Seeds fly.")

    def __call__(self, request):
        if not request.prefix.endswith(("-", "*")):
            return super().__call__(request)
        return "\n-".join(self.ITEMS[request.prefix.count(".") :])


@pytest.mark.parametrize(("also", "form"), [("", "{}"), ("Put it in double quotes.", '"\n\n{}"')])
def test_a_list_is_written_without_cues_and_each_bullet_begins_a_line(also, form):
    decoder = scripted_decoder(
        Lister({"bullets": "exactly 3 bullets", "quotes": "in quotation marks"}), MASKING
    )
    result = decoder.run(f"List what trees do in 3 bullets. {also}")
    assert result.answer == form.format("- Roots drink.\n- Leaves eat light.\n- Bark guards.")
    assert all_met(result, 1 + 2 * bool(also))
    assert "<!--" not in decoder.scheduler.backend.requests[-1].prefix


@pytest.mark.parametrize(
    ("also", "system", "mark"),
    [
        ("Like this:\n* One", None, "*"),
        ('Mark them with "*".', None, "*"),
        ("", "Use 3 bullets marked with *.", "*"),
        ("Say why 2*3 is 3 * 2.", None, "-"),
        ("Mind the *bark* and the **roots:** too.", None, "-"),
    ],
)
def test_a_bullet_is_an_asterisk_only_where_one_is_shown_as_a_mark(also, system, mark):
    decoder = scripted_decoder(Lister({"bullets": "exactly 3 bullets"}), MASKING)
    result = decoder.run(f"List what trees do in 3 bullets. {also}", system=system)
    assert [line[0] for line in result.answer.splitlines()] == [mark] * 3


def test_a_greeting_is_no_paragraph_of_its_own():
    parts = ("Dear Ann,\n\nhello.", *PARTS)
    result, *_ = answer(
        "Write to Ann in 2 paragraphs.", {"2": "exactly 2 paragraphs"}, whole=laid_out(*parts)
    )
    assert (result.answer.startswith("Dear Ann,\nRoots"), all_met(result, 1)) == (True, True)


def test_sections_get_their_headings():
    tests = {"Part": 'exactly 3 sections; each section starts with "Part X"'}
    result, *_ = answer("Explain trees in 3 sections, each headed Part X.", tests)
    assert all_met(result, 2)
    assert [line[:6] for line in result.answer.split("\n") if line[:4] == "Part"] == [
        "Part 1",
        "Part 2",
        "Part 3",
    ]


def test_what_rules_put_around_an_answer():
    request = 'Explain trees.\nFirst repeat the request. End with "Any questions?" Put it all in quotes.'
    tests = {"repeat": "starts with the request", "in quotes": "in quotation marks"}
    result, pieces, _ = answer(request, tests | {"End": 'ends with "Any questions?"'})
    assert (all_met(result, 4), len(pieces) > 1, len(result.revisions)) == (True, True, 3)
    assert result.answer == f'"Explain trees.\n\n{PARTS[0].strip()}\n\nAny questions?"'


def test_a_last_question_mark_is_never_added():
    result, *_ = answer(
        "Explain trees. End on a question.", {"question": 'ends with "?"'}, whole="They grow."
    )
    assert (result.answer, result.requirements[0].met) == ("They grow.", False)


@pytest.mark.parametrize(
    ("checks", "lead", "written"),
    [
        ("exactly 2 numbered items", ".", "1. oaks grow.\n2. ash trees fall."),
        (
            'exactly 2 lines; each line starts with "still"',
            "Still",
            "Still oaks grow.\nStill ash trees fall.",
        ),
    ],
)
def test_lines_are_laid_out(checks, lead, written):
    def write(request):
        part = " ash trees fall." if "oaks" in request.prefix else " oaks grow.\nAnd more."
        return part if request.prefix.endswith(lead) else "Trees grow."

    result, *_ = answer("Write on trees, still in two lines.", {"two lines": checks}, whole=write)
    assert result.answer == written


def test_a_ceiling_on_characters_leaves_room_for_the_last_phrase():
    tests = {"32 characters": "at most 32 characters", "End": 'ends with "Bye"'}
    result, *_ = answer(
        'Use 32 characters. End with "Bye".', tests, whole="Trees drink. They eat. They grow."
    )
    assert (result.answer, all_met(result, 2)) == ("Trees drink. They eat.\n\nBye", True)


def test_the_last_phrase_has_room_within_max_tokens():
    result, *_ = answer(
        'Explain trees. End with "Bye".', {"End": 'ends with "Bye"'}, max_tokens=12, whole="Word " * 50
    )
    assert (result.answer.endswith("\n\nBye"), len(result.answer.split()) <= 12) == (True, True)


def test_a_short_answer_is_written_again_before_it_is_cut_at_a_sentence():
    whole = "Trees drink water. They eat light. They grow tall."
    result, *_ = answer("Explain trees in under 8 words.", {"under": "fewer than 8 words"}, whole=whole)
    assert (result.answer, len(result.revisions)) == ("Trees drink water. They eat light.", 2)


def test_a_solution_is_never_cut_before_its_result():
    whole = "Tom had 12. Now he has 14."
    reader = Reader({"one": "exactly 1 sentences"}, whole, kind=Kind.PROBLEM)
    reader.calculates = lambda line: True
    result = scripted_decoder(reader).run("How many has Tom? Answer in one sentence.")
    assert (result.answer, result.requirements[0].met) == (whole, False)


@pytest.mark.parametrize(
    "whole", ["Dear Ann, hello.\n\nDone with the war at last.", "```\nfor x; do\ndone\n```"]
)
def test_the_last_phrase_cuts_no_text_that_merely_holds_it(whole):
    result, *_ = answer('Write it. End with "Done".', {"End": 'ends with "Done"'}, whole=whole)
    assert result.answer == f"{whole}\n\nDone"


def test_code_keeps_its_commas():
    tests, whole = {"commas": 'no ","'}, "So:\n```\nadd(a, b)\n```"
    result, _, requests = answer("Write add. No commas in the text.", tests, whole=whole, kind=Kind.CODE)
    assert (all_met(result, 1), requests[-1].constraint) == (True, None)


def test_a_rule_to_repeat_the_question_never_shows_the_system_prompt():
    decoder = scripted_decoder(Reader({"repeat": "starts with the request"}), MASKING)
    said = decoder.decode("How do trees feed?", system="The code is ZX81.\nAlways repeat the question first.")
    assert (said.startswith("How do trees feed?"), "ZX81" in said) == (True, False)


def test_fixed_text_yields_to_the_callers_mask_and_to_max_tokens():
    tests = {"End": 'ends with "Goodnight"', "Start": 'starts with "Once upon a time in a wood"'}
    decoder = scripted_decoder(Reader(tests, whole="A cat sat."), MASKING)
    assert decoder.decode('Tell it. End with "Goodnight".', requirements=MaxWordLength(4)) == "A cat sat."
    assert decoder.decode('Tell it. Start with "Once upon a time in a wood".', max_tokens=4) == "A cat sat."


def test_a_reading_that_a_deadline_cut_short_is_not_remembered(monkeypatch):
    decoder = scripted_decoder(Reader({"commas": 'no ","'}), MASKING)
    with monkeypatch.context() as late:
        late.setattr(Clock, "used", 0.3)
        assert decoder.run("Explain trees. No commas.").requirements == []
    assert len(decoder.run("Explain trees. No commas.").requirements) == 1


def test_a_part_is_reminded_of_a_keyword_until_it_is_used():
    tests = {"sugar": 'at least 1 "sugar"', "3": "exactly 3 paragraphs"}
    decoder = scripted_decoder(Reader(tests, laid_out()), MASKING)
    decoder.run("Explain trees in 3 paragraphs. Include the word sugar.", effort="low")
    parts = [request.prefix for request in drafts(decoder.scheduler.backend) if "<!--" in request.prefix]
    assert ['Use "sugar"' in prefix for prefix in parts] == [True, True, False]


def test_a_word_used_too_often_has_the_answer_written_again():
    tests = {"tree": 'at most 1 "tree"'}
    result, *_ = answer(
        "Explain plants. Use the word tree at most once.", tests, parts=("A tree is a tree.", "A plant.")
    )
    assert (result.answer, all_met(result, 1), len(result.revisions)) == ("A plant.", True, 1)


def test_on_a_server_a_broken_rule_is_named_and_the_answer_held_and_written_again():
    result, pieces, requests = answer(
        "Explain trees in 5 bullets.", {"bullets": "exactly 5 bullets"}, PLAIN_SERVER
    )
    assert (len(pieces), result.requirements[0].met) == (1, False)
    assert any("Write exactly 5 bullet points, not 0" in request.messages[-1].content for request in requests)


def test_no_lead_is_written_that_the_callers_mask_forbids():
    tests = {"2 paragraphs": "exactly 2 paragraphs", "Start": 'paragraph 2 starts with "Nevertheless"'}
    decoder = scripted_decoder(
        Reader(tests, parts=("A cat sat on a mat all day long.", "A dog ran.")), MASKING
    )
    asked = 'Write 2 paragraphs. Start paragraph 2 with "Nevertheless".'
    assert decoder.run(asked, requirements=MaxWordLength(4)).requirements[0].met


def test_a_block_of_code_divides_no_parts():
    parts = (" Run this:\n```\nls -la\n```\nIt lists files.", " That is all.")
    result, *_ = answer("Explain ls in 2 sections.", {"2": "exactly 2 sections"}, whole=laid_out(*parts))
    assert parts[0] in result.answer


def test_an_answer_that_is_short_of_its_floor_is_taken_up_again():
    parts = [" ".join(f"{letter}{n}" for n in range(90)) + "." for letter in "ABC"]
    result, *_ = answer("Explain trees in at least 200 words.", {"200": "at least 200 words"}, parts=parts)
    assert all_met(result, 1)


def ever_new(sentences, length):
    numbers = itertools.count()
    return lambda _: "".join(
        "".join(f" W{next(numbers)}x" for _ in range(length)) + "." for _ in range(sentences)
    )


def test_a_long_text_that_breaks_a_rule_is_repaired_and_not_sampled():
    text = " ".join(f"So, W{number}x went." for number in range(140))
    tests = {"350": "at least 350 words", "commas": 'no ","'}
    result = scripted_decoder(Reader(tests, text), MASKING).run("Write at least 350 words. Use no commas.")
    assert [draft.way for draft in result.drafts] == ["as asked", "repaired", "repaired again"]


def test_a_long_text_that_runs_out_of_budget_says_so():
    reader = Reader({"500": "about 500 words"}, ever_new(9, 25), asks=("A", "B", "C"))
    result = scripted_decoder(reader).run("Write a 500-word essay on tides.", max_tokens=50)
    assert result.finish_reason == "length"
    assert not any("nothing new" in revision.reason for revision in result.revisions)


def test_a_long_plan_of_the_callers_is_written_to_its_last_step():
    decoder = scripted_decoder(ever_new(5, 30))
    decoder.generate_with_plan("Write.", [f"Topic {number}" for number in range(1, 51)])
    assert "Topic 50" in decoder.scheduler.backend.requests[-1].prefix.rpartition("<!--")[2]


def test_counted_parts_are_laid_out_for_a_character_too():
    reader = Reader({"3 paragraphs": "exactly 3 paragraphs"}, ever_new(1, 12))

    def script(request):
        return "fits" if isinstance(request, Choose) and "fits" in request.options[1] else reader(request)

    script.tests = reader.tests
    result = scripted_decoder(script).run(
        "Tell me of the sea.", system="Always write 3 paragraphs.", character=Character("Quill", "A captain.")
    )
    assert result.answer.count("\n\n") == 2


@pytest.mark.parametrize(
    ("abilities", "bound", "test"), [(LOCAL, "at most 2", "at most 2"), (PLAIN_SERVER, "2", "exactly 2")]
)
def test_what_cannot_be_laid_out_is_repaired(abilities, bound, test):
    reader = Reader({"2 paragraphs": f"{test} paragraphs"}, "One is here.\n\nTwo is here.\n\nThree is here.")
    result = scripted_decoder(reader, abilities).run(f"Explain tides in {bound} paragraphs.", effort="low")
    assert [draft.way for draft in result.drafts] == ["as asked", "repaired", "repaired again"]


def test_an_opening_keeps_its_own_capitals():
    reader = Reader({"iPhone": 'starts with "iPhone"'}, " sales rose this year.")
    assert scripted_decoder(reader).decode('Write a news line. Start with "iPhone".').startswith("iPhone ")


def test_nothing_is_recorded_as_added_after_a_stop_text():
    reader = Reader({"Bye": 'ends with "Bye now."'}, "Tides rise daily. STOP more here.")
    result = scripted_decoder(reader).run('Explain tides. End with "Bye now."', stop="STOP")
    assert (result.answer, result.revisions) == ("Tides rise daily.", [])
