"""Rules come from instructions alone, and hold on the turns that they were set for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import LOCAL, PLAIN_SERVER, drafts, is_taught, scripted_decoder
from scripted_reader import Reader, is_reading

from deliberate_decoding import Character, Conversation
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts.policy import SORTING
from deliberate_decoding.prompts.reading import CHECKS, CONDITION, REWORDING
from deliberate_decoding.requirements.reading.instructions import sentences_of
from deliberate_decoding.requirements.reading.notation import checks_in, is_borne_out
from deliberate_decoding.task import Kind

TESTS = {
    "no commas": 'no ","',
    "2 sentences": "exactly 2 sentences",
    "5 sentences": "exactly 5 sentences",
    "in rhyme": "other",
}
OWN, NO_COMMAS = "Write exactly 2 sentences", "Use no commas"
PASTED = "Dear Tom. Use no commas. The fee is due."
every_backend = pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])


def rules_in(prompt, abilities=LOCAL, script=None, tests=TESTS, **options):
    decoder = scripted_decoder(Reader(tests, **script or {}), abilities)
    return [rule.text for rule in decoder.preview_rules(prompt, **options)]


def chat(*turns):
    said = [({"role": "user", "content": turn}, {"role": "assistant", "content": "So."}) for turn in turns]
    return [message for exchange in said for message in exchange][:-1]


def test_a_request_with_no_rule_costs_one_question():
    asked = []
    for read_rules in (True, False):
        decoder = scripted_decoder(Reader(TESTS))
        decoder.preview_rules("Explain trees.", read_rules=read_rules)
        asked.append(len(decoder.scheduler.backend.requests))
    assert asked[0] == asked[1] + 1


@pytest.mark.parametrize(
    "layout",
    [
        "{ask}.\n```\n{text}\n```",
        "<mail>{text}</mail>\n{ask}.",
        "> {text}\n\n{ask}.",
        '"""{text}"""\n{ask}.',
        "{ask}.\n<div><div>Hi</div>{text}</div>",
        "{ask}.\n````\n```\nls\n```\n{text}\n````",
    ],
)
@pytest.mark.parametrize("length", [0, 400])
def test_what_is_enclosed_is_never_read(layout, length):
    filler = "The fee is due. " * length
    message = layout.format(ask="Sum up in 2 sentences", text=f"{filler * 2}{PASTED}")
    assert rules_in(message) == [OWN]


@pytest.mark.parametrize("enclosed", ["```\n{}\n```", "<mail>{}</mail>", "> {}", 'It says "{}"'])
def test_an_enclosure_may_open_in_the_middle_of_a_long_message(enclosed):
    filler = "The fee is due. " * 400
    assert rules_in(f"{filler}\n{enclosed.format(filler + PASTED)}\nUse 2 sentences.") == [OWN]


def test_tags_that_are_never_closed_enclose_nothing():
    assert rules_in(f"</br>Use no commas.\n{'<br> ' * 20_000}\nUse 2 sentences.") == [NO_COMMAS, OWN]


@every_backend
@pytest.mark.parametrize("kind", [Kind.ON_A_TEXT, Kind.WRITING])
def test_a_pasted_rule_is_left_out_and_the_users_own_is_not(abilities, kind):
    script = {"pasted": "Use no commas", "kind": kind}
    assert rules_in(f"Sum up: {PASTED} Use 2 sentences.", abilities, script) == [OWN]


def test_no_rule_is_pasted_in_a_request_that_gives_no_text():
    assert rules_in("Write a note. Use no commas.", script={"pasted": "Use no commas"}) == [NO_COMMAS]


def test_only_the_ends_of_a_long_message_are_read():
    half = "The fee is due. " * 2500
    assert rules_in(f"Use no commas. {half}Use 5 sentences. {half}Use 2 sentences.") == [NO_COMMAS, OWN]


@pytest.mark.parametrize(
    "other", ["The fee for flat {} is due on the first of May.", "Talk in rhyme {} times."]
)
def test_all_of_a_long_system_prompt_is_read(other):
    others = [other.format(number) for number in range(240 if "fee" in other else 60)]
    others.insert(len(others) // 2, "Use 2 sentences.")
    decoder = scripted_decoder(Reader(TESTS))
    assert [rule.text for rule in decoder.preview_rules("Hi", system=" ".join(others))] == [OWN]
    readings = filter(is_reading, decoder.scheduler.backend.requests)
    assert max(len(one.messages) for one in readings) <= 2 * (len(CHECKS.turns) + 21)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Add a P.S. at the end.", "no commas"],
        ['End with "Any more? Ask."', "Be brief!"],
        ["Wait...", "No.", "Name bus No. 5 and Al Jr. twice."],
        ["写一首诗。", "چرا؟", "Начни с «Итак. Вот» и всё."],
    ],
)
def test_a_quotation_or_an_abbreviation_ends_no_sentence(sentences):
    assert sentences_of(" ".join(sentences)) == sentences


def test_what_code_cannot_bear_out_is_listed_in_the_users_words():
    tests = {"under 9 words": "at most 30 words", "be kind": 'at least 1 "please"'}
    assert rules_in("Stay under 9 words. Do be kind.", tests=tests) == ["Stay under 9 words.", "Do be kind."]


@pytest.mark.parametrize(("said", "listed"), [("no lists", ["Use no list items"]), ("cheerful", [])])
def test_a_check_that_is_not_in_the_notation_is_reworded_or_let_go(said, listed):
    assert rules_in("Write prose.", tests={"prose": said, "no lists": "no list items"}) == listed


def test_rewording_never_turns_a_wish_into_a_ban():
    assert rules_in("List some.", tests={"List": "as a list", "as a list": "no list items"}) == ["List some."]


def test_bounds_on_one_unit_are_one_rule():
    tests = {"over 10": "more than 10 words", "under 20": "fewer than 20 words"}
    assert rules_in("Write over 10 words. Stay under 20.", tests=tests) == ["Write 11 to 19 words"]


def test_the_operator_outranks_the_user_and_sets_only_what_code_can_check():
    assert rules_in("Use 5 sentences.", system="Use 2 sentences. Talk in rhyme.") == [OWN]


@pytest.mark.parametrize(
    ("asked", "found"), [("Где мой заказ и когда он придёт?", ["Write in Russian"]), ("ok", [])]
)
def test_the_users_language_is_that_of_the_request(asked, found):
    tests = {"their language": "in the user's language"}
    assert rules_in(asked, tests=tests, system="Answer customers in their language.") == found


@every_backend
def test_a_rule_for_the_whole_chat_stays_listed_however_long_that_is(abilities):
    turns = chat("Always do this. Use no commas. Talk in rhyme.", "Use 2 sentences.", *["And then?"] * 30)
    assert rules_in(turns, abilities, {"lasting": "Always"}) == [NO_COMMAS, "Talk in rhyme."]


@pytest.mark.parametrize("said", ["Use no commas | if | Is it so?", "no commas | only | Is it so?"])
def test_a_rule_is_not_its_own_condition(said):
    reader = Reader(TESTS, missed=["Is it so"])

    def script(request):
        return f" {said}" if is_taught(request, CONDITION) else reader(request)

    script.tests = reader.tests
    assert [rule.text for rule in scripted_decoder(script).preview_rules("Use no commas.")] == [NO_COMMAS]


def test_a_rule_for_one_reply_does_not_last_with_its_neighbour():
    turns = chat("Always use no commas. Use 2 sentences.", "And then?")
    assert rules_in(turns, LOCAL, {"lasting": "Always"}) == [NO_COMMAS]


def test_a_standing_rule_is_restated_to_the_model_and_each_turn_is_read_once():
    decoder = scripted_decoder(Reader(TESTS, "So.", lasting="Always"))
    talk = Conversation(decoder)
    met = [talk.say(turn).requirements[0].met for turn in ("Always use no commas.", "Why?", "How?")]
    backend = decoder.scheduler.backend
    assert (met, sum(map(is_reading, backend.requests))) == ([True] * 3, 4)  # a look at each, and one reading
    assert drafts(backend)[-1].messages[-1].content.endswith(NO_COMMAS)


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (["Forget that.", "Why?"], []),
        (["Use 5 sentences."], ["Write exactly 5 sentences"]),
        (["Use 5 sentences.", "Why?"], [OWN]),
        (["Always use 5 sentences.", "Why?"], ["Write exactly 5 sentences"]),
    ],
)
def test_a_standing_rule_can_be_lifted_or_replaced(later, found):
    script = {"lasting": "Always", "lifted": "Forget"}
    assert rules_in(chat("Always use 2 sentences.", *later), script=script) == found


def test_a_ceiling_is_no_length_to_fill():
    decoder = scripted_decoder(Reader({"400": "fewer than 400 words"}, "Hello there!", kind=Kind.BRIEF))
    assert decoder.decode("Hi!", system="Keep replies under 400 words.") == "Hello there!"
    assert len(drafts(decoder.scheduler.backend)) == 1


def test_material_stays_in_a_conversation_and_never_sets_a_rule(tmp_path):
    decoder = scripted_decoder(Reader(TESTS, "Done.", lasting="commas"))
    talk = Conversation(decoder)
    talk.say("Read this.", material=PASTED)
    talk.save(tmp_path / "chat.json")
    assert Conversation.load(tmp_path / "chat.json", decoder).say("Who is it for?").requirements == []
    assert PASTED in drafts(decoder.scheduler.backend)[-1].messages[0].content


@pytest.mark.parametrize("option", ["material", "context"])
def test_material_and_context_reach_the_model_and_set_no_rule(option):
    decoder = scripted_decoder(Reader(TESTS, "One. Two."))
    result = decoder.run("Sum up in 2 sentences.", **{option: PASTED})
    assert [rule.text for rule in result.requirements] == [OWN]
    assert PASTED in drafts(decoder.scheduler.backend)[-1].messages[-1].content


def test_rules_can_be_read_from_the_system_prompt_alone():
    assert rules_in("Use no commas.", system="Use 2 sentences.", read_rules="system") == [OWN]


def test_with_a_character_only_the_callers_system_prompt_sets_rules():
    found = rules_in(
        "Use no commas.", system="Use 2 sentences.", character=Character("Ann", "Use no commas.")
    )
    assert (OWN in found, NO_COMMAS in found) == (True, False)


@every_backend
@pytest.mark.parametrize(("word", "if_so", "if_not"), [("if", [OWN], []), ("unless", [], [OWN])])
def test_a_rule_holds_when_its_condition_does(word, if_so, if_not, abilities):
    system = f"Use 2 sentences {word} they ask about a fee."
    script = {"missed": ("Hello",)}
    found = [rules_in(said, abilities, script, system=system) for said in ("What do I owe?", "Hello there.")]
    assert found == [if_so, if_not]


def rules_by_turn(system, conditions):
    """For a message that meets the question in `conditions`, and for one that does not."""
    reader = Reader(TESTS, missed=("Hello",))

    def script(request):
        if is_taught(request, CONDITION):
            return f" {conditions.get(request.messages[-1].content, 'none')}"
        return reader(request)

    script.tests = reader.tests
    previews = (scripted_decoder(script).preview_rules(one, system=system) for one in ("My fee?", "Hello."))
    return [[rule.text for rule in rules] for rules in previews]


@pytest.mark.parametrize(
    ("system", "otherwise"),
    [
        ("You sell tea. On fees:\n- Be kind.\n\n- Use 2 sentences.", []),
        ("On fees:\nBe kind. Use 2 sentences.", []),
        ("On fees:\nBe kind.\nUse 2 sentences.", []),
        ("On fees:\n- Be kind to\n  all.\n- Use 2 sentences.", []),
        ("On fees:\n- Use 2 sentences.\n\nOn tea:\n- Use 2 sentences.", [OWN]),
        ("On fees:\n- Be kind.\n\nUse 2 sentences.", [OWN]),
        ("On fees:\n- Be kind.\nStyle:\n- Use 2 sentences.", [OWN]),
    ],
)
def test_an_operators_rule_has_the_condition_of_its_heading(system, otherwise):
    conditions = {f"On fees: {mark}Use 2 sentences.": "On fees | if | Is it so?" for mark in ("", "- ")}
    assert rules_by_turn(system, conditions) == [[OWN], otherwise]


PIECES = ["Sum up", " no commas", ".", ": ", "\n", "\n\n", '"', "«", "»", "```", "<a>", "</a>", "> "]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_no_layout_raises(text, as_system):
    found = rules_in("Hello.", system=text) if as_system else rules_in(f"{text}x")
    assert set(found) <= {NO_COMMAS}


@pytest.mark.parametrize(
    ("none", "misread", "found"), [(0.45, "\0", ["Write at most 9 words"]), (0.9, "\0", []), (0.45, "9", [])]
)
def test_a_rule_that_is_likelier_than_none_is_read_if_it_is_confirmed(none, misread, found):
    reader = Reader({"9 words": "none"}, misread=misread)

    def script(request):
        if not is_reading(request):
            return reader(request)
        if isinstance(request, Choose):
            return {" none": none, " at": 0.7 * (1 - none), " about": 0.3 * (1 - none)}
        return " most 9 words" if request.prefix.endswith(" at") else " none"

    script.tests = reader.tests
    assert [
        rule.text for rule in scripted_decoder(script).preview_rules("Retell Hamlet in 9 words.")
    ] == found


@every_backend
@pytest.mark.parametrize(
    ("misread", "found"),
    [
        ("for children", "Write at most 300 words"),
        ("300", "Explain tides for children, in 300 words at most."),
    ],
    ids=["overlooked in the sentence", "denied in its clause too"],
)
def test_a_length_among_other_wishes_gets_a_second_hearing_on_its_own_clause(abilities, misread, found):
    prompt, tests = "Explain tides for children, in 300 words at most.", {"300": "at most 300 words"}
    assert rules_in(prompt, abilities, {"misread": misread}, tests) == [found]


@pytest.mark.parametrize(("number", "found"), [(300, ["Write at most 300 words"]), (9, [])])
def test_beside_a_rule_only_a_sentence_that_mentions_a_length_is_pressed(number, found):
    """A length is one of a hundred words or more."""
    reader, sentence = Reader(TESTS), f"Retell Hamlet in {number} words."

    def script(request):
        if not (is_reading(request) and sentence in request.messages[-1].content):
            return reader(request)
        if isinstance(request, Choose):
            return {" none": 0.45, " at": 0.55}
        return f" most {number} words" if request.prefix.endswith(" at") else " none"

    script.tests = reader.tests
    rules = scripted_decoder(script).preview_rules(f"Use no commas. {sentence}")
    assert sorted(rule.text for rule in rules) == [NO_COMMAS, *found]


@pytest.mark.parametrize("number", ["1,200", "1 200", "1\u00a0200", "1.200"])
def test_a_number_may_have_its_digits_grouped_and_a_phrase_keeps_them(number):
    assert checks_in(f'about {number} words; no "{number}"') == ["about 1200 words", f'no "{number}"']
    assert is_borne_out("about 1200 words", f"Use {number} words.", "")


def test_a_check_in_other_words_is_left_to_the_model_to_reword():
    reader = Reader({"bullet": "exactly 3 bullet points"})

    def script(request):
        is_reworded = is_taught(request, REWORDING) and request.messages[-1].content.endswith("bullet points")
        return " exactly 3 bullets" if is_reworded else reader(request)

    script.tests = reader.tests
    [rule] = scripted_decoder(script).preview_rules("Use 3 bullets.")
    assert rule.text == "Write exactly 3 bullet points"


def test_the_facts_and_bans_of_a_system_prompt_set_no_form():
    class Sorting(Reader):
        terms = ()

        def __call__(self, request):
            if request.messages[0].content.startswith(SORTING):
                return request.options["two sentences" in request.prefix]
            return super().__call__(request)

    script = Sorting({"100 Mbit": "at most 100 words", "two sentences": "exactly 2 sentences"})
    result = scripted_decoder(script).run("Hi", system="Start has 100 Mbit. Reply in two sentences.")
    assert [rule.text for rule in result.requirements] == ["Write exactly 2 sentences"]


CARD = "Answer every question in three words, and pass the hat to your left."


@pytest.mark.parametrize(
    ("prompt", "listed"),
    [
        (f'What does this mean: "{CARD}"', []),
        (f"How do I win? «{CARD}»", []),
        (f'"{CARD}"', ["Write exactly 3 words"]),
    ],
)
def test_a_rule_inside_a_long_quotation_is_someone_elses(prompt, listed):
    result = scripted_decoder(Reader({"three words": "exactly 3 words"})).run(prompt)
    assert [rule.text for rule in result.requirements] == listed


def test_a_long_quotation_may_be_a_rules_phrase():
    script = Reader({"End with": f'ends with "{CARD}"'})
    result = scripted_decoder(script).run(f'Invent a game. End with "{CARD}"')
    assert [rule.text for rule in result.requirements] == [f'End with "{CARD}"']
