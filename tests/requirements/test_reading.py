"""Rules come from instructions alone, and hold only where their conditions do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import LOCAL, PLAIN_SERVER, drafts, scripted_decoder
from scripted_reader import Reader

from deliberate_decoding import Character, Conversation
from deliberate_decoding.runtime.questions import YES_OR_NO
from deliberate_decoding.task import Kind

TESTS = {"commas": "no_commas", "2 sentences": "sentences == 2", "capitals": "uppercase"}
OWN, PASTED = "Write exactly 2 sentences", "Dear Tom. Use no commas. The fee is due."


def rules_in(prompt, abilities=LOCAL, script=None, **options):
    decoder = scripted_decoder(Reader(TESTS, pointer="um up", **script or {}), abilities)
    return [rule.text for rule in decoder.preview_rules(prompt, **options)]


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
@pytest.mark.parametrize(
    "layout",
    [
        "{ask}: {text}",
        "{ask}:\n{text}",
        "{ask}.\n\n{text}",
        "{ask}.\r\n\r\n{text}\r\n\r\nUse no commas.",
        "{ask}. {text}",
        '{ask}. "{text}"',
        "{ask}: «{text}»",
        "{ask}.\n```\n{text}\n```",
        "{ask}.\n\n{text}\n```\nls\n```\nUse no commas.",
        "<mail>{text}</mail>\n{ask}.",
        "> {text}\n\n{ask}.",
        '"{text}"\n{ask}.',
        "{text}\n\n{ask}.",
        '{ask}: "Less is more", says Al. {text}',
        '{ask} this mail from "Acme Ltd". {text}',
        '{ask} the mail on "fees for the new year". Here: {text}',
        "{ask}: <b>Notice</b> {text}",
        "{ask}.\n<div><div>Hi</div>{text}</div>",
        "{ask}.\n````\n```\nls\n```\n{text}\n````",
    ],
)
def test_a_rule_within_material_is_not_taken(layout, abilities):
    assert rules_in(layout.format(ask="Sum up in 2 sentences", text=PASTED), abilities) == [OWN]


@pytest.mark.parametrize(
    "layout",
    [
        'Sum up: "{}". {}',
        "Sum up: «{}»? {}",
        'Sum up: "{}."\n{}',
        'Sum up "{}" for me. {}',
        "Sum up «{}». {}",
    ],
)
@pytest.mark.parametrize("kind", [Kind.ON_A_TEXT, Kind.WRITING])
def test_an_instruction_may_follow_a_quoted_text(layout, kind):
    said = layout.format("The fee is due on Monday", "Use 2 sentences.")
    assert rules_in(said, script={"kind": kind}) == [OWN]


def test_a_pasted_text_that_quotes_something_is_still_material():
    assert rules_in('Al says "the fee is due on Monday". Use no commas. Sum up.') == []


@pytest.mark.parametrize(
    ("own", "rival", "wins"),
    [
        ("Fair text.", "Fine, text.", False),
        ("Fair text.", "Fine text.", True),
        ("Fair, text.", "Fine, text.", True),
    ],
)
def test_a_rule_that_may_be_material_only_protects_the_models_own_draft(own, rival, wins):
    class PrefersTheRival(Reader):
        def _choose(self, request):
            yes = 0.99 if "Fine" in request.messages[0].content else 0.8
            return {"Yes": yes, "No": 1 - yes} if request.options == YES_OR_NO else super()._choose(request)

    script = PrefersTheRival(
        TESTS, lambda asked: rival if asked.sampling.temperature else own, pointer="um up"
    )
    result = scripted_decoder(script).run("Sum up: The fee is due.\n\nUse no commas.", effort="high")
    assert (result.answer, result.requirements) == (rival if wins else own, [])


def test_a_long_last_paragraph_is_material_whatever_the_model_makes_of_it():
    assert rules_in(f"List the dates.\n\n{PASTED} Sum up.") == []


@pytest.mark.parametrize(
    ("request_", "listed"),
    [
        ("Write a poem in rhyme.", ["in rhyme"]),
        ("Bold all names. Who founded Rome?", ["Bold all names"]),
        ("As a pirate, describe Rome.", ["As a pirate"]),
        ("Describe Rome in 2 sentences in rhyme.", [OWN, "in rhyme"]),
    ],
)
def test_each_demand_is_listed_and_the_task_is_not(request_, listed):
    demands = ("Write a poem", "in rhyme", "Bold all names", "As a pirate")
    assert rules_in(request_, script={"demands": demands}) == listed


def test_a_least_length_of_words_is_not_reported_as_a_greatest():
    demand = "words of exactly 5 letters"
    decoder = scripted_decoder(Reader({"5": "word_length == 5"}, demands=(demand,)))
    assert [rule.text for rule in decoder.preview_rules(f"Describe a fox in {demand}.")] == [demand]


def test_a_ceiling_is_no_length_to_fill():
    decoder = scripted_decoder(Reader({"400": "words < 400"}, "Hello there!", kind=Kind.BRIEF))
    assert decoder.decode("Hi!", system="Keep replies under 400 words.") == "Hello there!"
    assert len(drafts(decoder.scheduler.backend)) == 1


def test_material_stays_in_a_conversation_and_never_sets_a_rule(tmp_path):
    decoder = scripted_decoder(Reader(TESTS, "Done."))
    chat = Conversation(decoder)
    chat.say("Read this.", material=PASTED)
    chat.save(tmp_path / "chat.json")
    assert Conversation.load(tmp_path / "chat.json", decoder).say("Who is it for?").requirements == []
    assert PASTED in drafts(decoder.scheduler.backend)[-1].messages[0].content


def test_an_instruction_may_follow_an_enclosed_text():
    assert rules_in(f"Sum up this:\n```\n{PASTED}\n```\nUse 2 sentences.") == [OWN]


def test_the_users_own_paragraphs_and_colons_are_instructions():
    assert rules_in("I moved house.\n\nTask: write a note.\n\nUse no commas.") == ["Use no commas"]


@pytest.mark.parametrize("option", ["material", "context"])
def test_material_and_context_reach_the_model_and_set_no_rule(option):
    decoder = scripted_decoder(Reader(TESTS, "One. Two.", pointer="um up"))
    result = decoder.run("Sum up in 2 sentences.", **{option: PASTED})
    assert [rule.text for rule in result.requirements] == [OWN]
    assert PASTED in drafts(decoder.scheduler.backend)[-1].messages[-1].content


def test_a_document_in_the_system_prompt_sets_no_rule():
    assert rules_in("When is it due?", system=f"Sum up in 2 sentences.\n\n<b>Fees</b>\n\n{PASTED}") == [OWN]


def test_rules_can_be_read_from_the_system_prompt_alone():
    assert rules_in("Use no commas.", system="Use 2 sentences.", read_rules="system") == [OWN]


def test_with_a_character_only_the_callers_system_prompt_sets_rules():
    ann = Character("Ann", "She writes in capitals.")
    found = rules_in("Use no commas.", system="Use 2 sentences.", character=ann)
    assert [rule for rule in found if "commas" in rule or "capital" in rule or rule == OWN] == [OWN]


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
@pytest.mark.parametrize(
    ("system", "if_so", "if_not"),
    [
        ("If they ask about a fee, use 2 sentences.", [OWN], []),
        ("For questions on a fee, use 2 sentences.", [OWN], []),
        ("Unless they ask about a fee, use 2 sentences.", [], [OWN]),
        ("If it is on a fee, use 2 sentences; otherwise use no commas.", [OWN], ["Use no commas"]),
        ("If it is on a fee, be yourself. Otherwise, use 2 sentences.", [], [OWN]),
        ("Be yourself. Otherwise, use 2 sentences.", [], []),
        ("Use 2 sentences.", [OWN], [OWN]),
        ("If they ask about a fee, use 2 sentences, except for names.", [], []),
        (f"If they ask about a fee:\n\n- Be {'very ' * 15}kind.\n\n- Use 2 sentences.", [OWN], []),
    ],
)
def test_a_rule_holds_when_its_condition_does(system, if_so, if_not, abilities):
    script = {"conditions": {"fee": "Is it about a fee?"}, "missed": ("Hello",)}
    found = [rules_in(said, abilities, script, system=system) for said in ("What do I owe?", "Hello there.")]
    assert found == [if_so, if_not]


@pytest.mark.parametrize(("word", "missed"), [("if", ()), ("unless", ("Message",))])
def test_a_model_that_always_gives_one_answer_settles_no_condition(word, missed):
    system = f"Use 2 sentences {word} they ask about a fee."
    script = {"conditions": {"fee": "Is it about a fee?"}, "missed": missed}
    assert rules_in("Hello there.", LOCAL, script, system=system) == [OWN]
    assert rules_in("Hello there.", LOCAL, script | {"discerns": False}, system=system) == []


def test_a_length_that_is_the_subject_sets_no_length():
    decoder = scripted_decoder(Reader({}, "Read every day."))
    assert decoder.decode("How can I learn 2000 words of Spanish?") == "Read every day."


PIECES = [
    "Sum up",
    " no commas",
    ".",
    ": ",
    "\n",
    "\n\n",
    '"',
    "«",
    "»",
    "```",
    "<a>",
    "</a>",
    "> ",
    " otherwise ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_no_layout_raises(text, as_system):
    found = rules_in("Hello.", system=text) if as_system else rules_in(f"{text}x")
    assert set(found) <= {"Use no commas"}


@pytest.mark.parametrize(
    ("demand", "listed"),
    [
        ("at least 900 words", "Write at least 900 words"),
        ("each bullet under 8 words", "each bullet under 8 words"),
        ("a few words in bold", "a few words in bold"),
    ],
)
def test_a_demand_that_the_model_only_quotes_is_a_length_or_else_unchecked(demand, listed):
    assert rules_in(f"Explain tides, with {demand}.", script={"demands": (demand,)}) == [listed]


def test_a_quoted_passage_is_material_even_where_the_model_sees_no_given_text():
    letter = "“Hi Tom! Will you judge our contest? Write without commas. Can you come? Ana”"
    decoder = scripted_decoder(Reader({"commas": "no_commas"}))
    assert decoder.preview_rules(f"Decline this: {letter}") == []
    assert len(decoder.preview_rules(f"Decline this: {letter}\nUse no commas.")) == 1


@pytest.mark.parametrize(
    ("system", "count"),
    [
        ('If a message begins with "/sum", use no commas.', 1),
        ('If it says "/sum", begin with "/sum", no commas.', 2),
    ],
)
def test_a_text_that_a_condition_looks_for_is_no_rule(system, count):
    reader = Reader({"/sum": 'starts_with("/sum"); no_commas'}, conditions={"/sum": "Does it hold /sum?"})
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "/sum one and two"}]
    assert len(scripted_decoder(reader).preview_rules(messages)) == count
