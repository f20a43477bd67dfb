import base64
import json
from itertools import chain, repeat

import pytest
from PIL import Image, PngImagePlugin
from scripted import LOCAL, PLAIN_SERVER, continues, drafts, in_character, scripted_decoder

from deliberate_decoding import Character, InvalidInputError, JsonSchema
from deliberate_decoding.characters.card_files import BUILT_IN
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts.characters import IS_A_MACHINE, MANNERS

FIELDS = {"name": "Ёж", "description": "{{Char}} greets <USER>.", "first_mes": "Hi, {{user}}!"}
V2 = {"spec": "chara_card_v2", "data": FIELDS | {"scenario": None, "creator_notes": "secret", "tags": []}}
OLDEST = {"char_name": "Ёж", "char_persona": FIELDS["description"], "char_greeting": FIELDS["first_mes"]}


def png(path, **cards):
    chunks = PngImagePlugin.PngInfo()
    for name, card in cards.items():
        chunks.add_text(name, base64.b64encode(json.dumps(card, ensure_ascii=False).encode()).decode())
    Image.new("RGB", (1, 1)).save(path, pnginfo=chunks)
    return path


def heard(character, prompt="Hello", replies=("Hm.",), abilities=LOCAL, **options):
    said = chain(replies, repeat(replies[-1]))
    decoder = scripted_decoder(in_character(lambda _: next(said), ("Python", "computer")), abilities)
    result = decoder.run(prompt, character=character, **options)
    return result, [message.content for message in drafts(decoder.scheduler.backend)[0].messages]


@pytest.mark.parametrize("card", [FIELDS, V2, OLDEST])
def test_every_version_gives_the_same_prompt_as_json_or_png(tmp_path, card):
    (tmp_path / "card.JSON").write_text(json.dumps(card), encoding="utf-8-sig")
    for path in (tmp_path / "card.JSON", png(tmp_path / "card.png", chara=card)):
        character = Character.load(path)
        assert character.greeting == "Hi, stranger!"
        assert heard(character)[1] == heard(Character("Ёж", "Ёж greets the stranger."))[1]


def test_v3_wins_over_the_copy_kept_for_older_programs(tmp_path):
    v3 = {"spec": "chara_card_v3", "data": FIELDS | {"nickname": "Spike"}}
    assert (
        Character.load(png(tmp_path / "card.png", chara=V2, ccv3=v3)).fill("{{char}}{{// note}}") == "Spike"
    )


def test_a_few_lines_of_text(tmp_path):
    (tmp_path / "card.txt").write_bytes(b"\r\nName: Bo\r\nA baker.\r\n")
    assert Character.load(tmp_path / "card.txt") == Character("Bo", "A baker.")


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_characters(name):
    assert Character.load(name).max_words


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b"{", "not valid JSON"),
        ("a.json", b"[]", "JSON object"),
        ("a.json", b'{"description": "x"}', "needs a name"),
        ("a.json", b'{"name": "A", "character_book": {"entries": 3}}', "character_book.entries"),
        ("a.json", b'{"name": "A", "description": "%s"}' % (b"x" * 2_000_000), "at most"),
        ("a.png", b"GIF89a", "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_card_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidInputError, match=cause):
        Character.load(tmp_path / name)


def test_a_picture_without_a_card(tmp_path):
    with pytest.raises(InvalidInputError, match="holds no card"):
        Character.load(png(tmp_path / "a.png"))


def test_a_cards_text_is_never_a_template():
    text = r"{{ 7 * 7 }} {% raw %} {0} \1"
    assert text in heard(Character("{{user}}", text))[1][0]
    assert Character("{{user}}").fill("{{char}}") == "{{user}}"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [(["/(a{600}){600}/"], "repeats too much"), (["/m.ll/"] * 501, "patterns"), (["mill"] * 20_001, "keys")],
)
def test_a_lorebook_that_would_stall_a_turn_is_refused(tmp_path, keys, cause):
    book = {"entries": [{"keys": keys, "content": "Fact", "use_regex": True}]}
    (tmp_path / "card.json").write_text(json.dumps({"name": "Ann", "character_book": book}))
    with pytest.raises(InvalidInputError, match=cause):
        Character.load(tmp_path / "card.json")


def test_lore_goes_after_the_history_so_that_the_cache_holds():
    system, request = heard(Character.load("hodda"), "Who runs the mill?")[1]
    assert ("Osric" in system, "owed Hodda" in request) == (False, True)


@pytest.mark.parametrize(
    "slip", ["As an AI, I cannot.", "Aye.\nUser: Thanks!", "Well " * 15, "Ask a computer."]
)
def test_a_slip_is_rewritten_unless_plain(slip):
    hodda = Character.load("hodda")
    assert heard(hodda, replies=(slip, "Aye."))[0].answer == "Aye."
    assert heard(hodda, replies=(slip, "Aye."), plain=True)[0].answer == slip.strip()


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_a_character_is_told_what_is_beyond_it_and_may_echo_the_word(abilities):
    hodda = Character.load("hodda")
    result, (_, asked) = heard(hodda, "What is Python?", ("Python? Never heard of it.",), abilities)
    assert (any(manner in asked for manner in MANNERS), "never heard" in result.plan[0]) == (True, True)
    assert result.answer == "Python? Never heard of it."
    assert heard(hodda, "What is iron?", abilities=abilities)[1][1] == "What is iron?"


@pytest.mark.parametrize(("doubt", "beyond"), [(0.4, False), (0.6, True)])
def test_one_question_settles_whether_a_message_is_strange(doubt, beyond):
    def script(request):
        if not isinstance(request, Choose):
            return "Hm."
        return {" anachronism": doubt, " fits": 1 - doubt} if "ham" in request.prefix else " fits"

    decoder = scripted_decoder(script)
    result = decoder.run("What is ham?", character=Character.load("hodda"))
    assert ("never heard" in result.plan[0]) == beyond
    assert sum("ham" in request.prefix for request in decoder.scheduler.backend.requests) == 1


@pytest.mark.parametrize("stuck", ["D-" * 20 + "Day.", "Это " + "какая-то, " * 6 + "вещь."])
def test_a_reply_that_gets_stuck_gives_way_to_another(stuck):
    result, _ = heard(Character.load("hodda"), replies=(stuck, "Aye."))
    assert (result.answer, result.drafts[0].kept, len(result.drafts[0].findings) > 0) == ("Aye.", False, True)


@pytest.mark.parametrize("script", ["User: Busy?\n\nAye.", "Hodda: Aye."])
def test_a_reply_in_the_form_of_a_script_gives_way_to_another(script):
    result, _ = heard(Character.load("hodda"), "Busy?", (script, "Aye."))
    assert (result.answer, result.drafts[0].kept, len(result.drafts[0].findings) > 0) == ("Aye.", False, True)


def test_a_long_reply_ends_at_a_sentence():
    said = "Heat it red. Quench it in oil. Then draw the temper slowly over a low fire."
    result, _ = heard(Character.load("hodda"), replies=(said,))
    assert result.answer == "Heat it red. Quench it in oil."
    assert [revision.reason[:19] for revision in result.revisions] == ["ended at a boundary"]


def test_a_character_combines_with_a_format():
    result, _ = heard(Character.load("hodda"), replies=('{"say": "Aye."}',), requirements=JsonSchema({}))
    assert (result.answer, {rule.met for rule in result.requirements}) == ('{"say": "Aye."}', {True})


def test_a_cards_unknown_field_is_kept_and_a_misspelt_argument_is_refused():
    assert Character.from_card(V2).other_fields["creator_notes"] == "secret"
    with pytest.raises(InvalidInputError, match="max_word"):
        Character("Bo", max_word=5)


def test_another_programs_user_field_is_kept_apart():
    character = Character.from_card({"name": "Bo", "user": {"id": 1}})
    assert (character.user, character.other_fields) == ("User", {"user": {"id": 1}})


def test_a_name_inside_a_random_choice_is_filled_in():
    assert Character("Bo", first_mes="{{random:Hi {{user}},Yo {{char}}}}!").greeting == "Hi stranger!"


@pytest.mark.parametrize(("description", "met"), [("A smith who hates AI.", False), ("A ship's mind.", True)])
def test_only_a_machine_may_sound_like_one(description, met):
    decoder = scripted_decoder(in_character(lambda _: "I'm a text-based AI model.", ("ship",)))
    result = decoder.run("Who are you?", character=Character("Bo", description))
    assert all(rule.met for rule in result.requirements) is met


def test_nobody_asks_what_a_character_is_while_it_sounds_like_itself():
    decoder = scripted_decoder(in_character(lambda _: "Ha ha ha ha!"))
    result = decoder.run("Who are you?", character=Character("Bo", "A smith."))
    assert all(rule.met for rule in result.requirements)
    assert not any(continues(one, IS_A_MACHINE) for one in decoder.scheduler.backend.requests)


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{{user}} waits. She nods to {{user}}.", "The stranger waits. She nods to the stranger."),
        ("{{user}}: Hello\nAnn: Well met, {{user}}.", "Stranger: Hello\nAnn: Well met, stranger."),
        (
            "At dusk, {{user}} comes. She owes {{user}}, too.",
            "At dusk, the stranger comes. She owes the stranger, too.",
        ),
        ("В избу заходит {{user}}.", "В избу заходит незнакомец."),
    ],
)
def test_a_player_with_no_name_is_never_called_user(text, filled):
    assert (Character("Ann").fill(text), Character("Ann", user="Bo").fill("{{user}}")) == (filled, "Bo")


def test_only_what_is_strange_puzzles_and_a_near_guess_gives_way():
    def write(request):
        return "Python? I cross at dusk." if request.sampling.temperature else "Is it some program?"

    script = in_character(write, ("Python",), meaning="Python = code, program")
    decoder = scripted_decoder(script, PLAIN_SERVER)
    result = decoder.run("Do you know Python, and when do you cross?", character=Character("Ann"))
    assert 'never heard of "Python",' in drafts(decoder.scheduler.backend)[0].messages[-1].content
    assert (result.answer, result.requirements[0].met) == ("Python? I cross at dusk.", True)


@pytest.mark.parametrize(
    ("quote", "how"), [("says little", "terse"), ("is mute", "terse"), ("says little", "style")]
)
def test_a_cards_own_words_set_its_length(quote, how):
    long = "Aye. " + " ".join(f"Word{number}" for number in range(25)) + "."
    script = in_character(lambda _: long, brevity=f'"{quote}" = {how}')
    result = scripted_decoder(script).run("Hello", character=Character("Ann", "She says little."))
    is_stated = (quote, how) == ("says little", "terse")
    assert (result.answer, result.requirements[-1].source) == (("Aye.", quote) if is_stated else (long, None))


def test_a_leak_at_the_end_of_a_long_reply_is_seen():
    reply = " ".join(f"Word{number}" for number in range(120)) + ". Ask a computer."
    assert heard(Character("Ann"), replies=(reply,))[0].requirements[0].met is False
