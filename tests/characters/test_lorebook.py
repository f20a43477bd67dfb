import json
from collections import Counter
from random import Random

import pytest

from deliberate_decoding import Character, Conversation, InvalidInputError
from deliberate_decoding.characters.lore.activation import Chat, facts_for
from deliberate_decoding.characters.lore.book import Lorebook
from deliberate_decoding.characters.lore.settings import Decorators
from deliberate_decoding.core.messages import Message


def lore(book, said, **chat):
    """The texts that come in after those messages, of which the last is the user's."""
    roles = ["user", "assistant"] * len(said)
    turns = [Message(role, text) for role, text in zip(roles, reversed(said), strict=False)]
    return [fact.text for fact in facts_for(book, Chat(tuple(reversed(turns)), **chat))]


def entry_of(content, key=None, **extensions):
    return {"keys": [key] if key else [], "constant": not key, "content": content, "extensions": extensions}


def turns_with(entry, said):
    """A digit for each of the user's messages: whether the entry comes in on that turn."""
    book, chat = Lorebook(entries=[entry], scan_depth=1), [text for one in said for text in (one, "Aye")]
    return "".join(str(len(lore(book, chat[:end]))) for end in range(1, len(chat), 2))


def fires(key, said, secondary=(), **extensions):
    entry = {"keys": [key], "secondary_keys": list(secondary), "content": "Fact", "extensions": extensions}
    return bool(lore(Lorebook(entries=[entry | {"selective": True, "use_regex": True}]), [said]))


@pytest.mark.parametrize(
    ("key", "hit", "miss"),
    [
        ("elf", "An Elf's bow", "myself and elf_2"),
        ("C++", "I write c++.", "a cat in C++x"),
        ("Dr. (Who)", "dr. (who)?", "Dry Who"),
        ("old mill", "the old miller", "the old, mill"),
        ("мельниц", "У Мельницы", "мельник"),
        ("精灵", "我是精灵啊", "精"),
        ("/El+f/", "myElllf", "elf"),
        ("/el+f/gi", "ELF", "ef"),
        ("/^b/m", "a\nb", "ab"),
        ("/a.b/s", "a\nb", "ab"),
        ("/b/y", "ba", "ab"),
        (r"/a\/b/", "a/b", "ab"),
        ("/a/b/", "see /a/b/", "a/b"),
        ("/usr/bin", "in /usr/bin", "usr"),
        ("/(/", "a /(/ b", "("),
    ],
)
def test_what_a_key_matches(key, hit, miss):
    assert (fires(key, hit), fires(key, miss)) == (True, False)


@pytest.mark.parametrize(
    ("logic", "expected"), [(None, "011"), (0, "011"), (1, "110"), (2, "100"), ("2", "100"), (3, "001")]
)
def test_selective_logic(logic, expected):
    said = ["mill", "mill debt", "mill debt fire", "debt fire", "nothing"]
    found = [fires("mill", text, ["debt", "fire"], selectiveLogic=logic) for text in said]
    assert found == [digit == "1" for digit in expected + "00"]
    assert fires("mill", "mill", selectiveLogic=logic)


def test_an_entrys_own_settings():
    assert fires("elf", "myself", match_whole_words=False)
    assert not fires("elf", "myself", match_whole_words="perhaps")
    assert [fires("Rose", said, case_sensitive=True) for said in ("Rose", "rose")] == [True, False]
    assert fires("/Rose/i", "primrose", case_sensitive=True, match_whole_words=True)


@pytest.mark.parametrize(("depth", "found"), [(None, False), (0, False), (1, False), (2, True), (99, True)])
def test_an_entrys_own_depth(depth, found):
    entry = {"keys": ["mill"], "content": "Fact", "extensions": {"scan_depth": depth}}
    assert lore(Lorebook(entries=[entry], scan_depth=1), ["mill", "Aye"]) == ["Fact"] * found


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [({}, {}, 2), ({"prevent_recursion": True}, {}, 1), ({}, {"exclude_recursion": True}, 1)],
)
def test_recursion_takes_no_entry_back(first, second, count):
    barred = {"selective": True, "secondary_keys": ["Osric"], "extensions": first | {"selectiveLogic": 2}}
    entries = [
        {"keys": ["mill"], "content": "Osric runs it."} | barred,
        {"keys": ["Osric"], "content": "He is poor.", "extensions": second},
    ]
    facts = lore(Lorebook(entries=entries, recursive_scanning=True), ["mill"])
    assert facts == ["Osric runs it.", "He is poor."][:count]


def test_a_name_as_a_key():
    book = Lorebook(entries=[{"keys": ["{{char}}"], "content": "Fact"}])
    assert lore(book, ["Hello, Bo"], fill=Character("Bo").fill) == ["Fact"]


def test_world_info_inside_a_card():
    entry = {"key": ["mill"], "keysecondary": ["debt"], "selective": True, "selectiveLogic": 2}
    book = Lorebook(entries={"0": entry | {"content": "A"}, "1": entry | {"content": "B", "disable": True}})
    assert (lore(book, ["mill"]), lore(book, ["mill debt"])) == (["A"], [])


@pytest.mark.parametrize(("count", "length"), [(13_000, 1), (2_000, 2_000)])
def test_a_large_lorebook_opens_and_so_does_its_saved_chat(tmp_path, count, length):
    entries = [{"keys": [f"k{number}"], "content": "x" * length} for number in range(count)]
    (tmp_path / "bo.json").write_text(json.dumps({"name": "Bo", "character_book": {"entries": entries}}))
    Conversation(None, Character.load(tmp_path / "bo.json")).save(tmp_path / "chat.json")
    book = Conversation.load(tmp_path / "chat.json", None).character.character_book
    assert (len(book.entries), lore(book, ["k1999"])) == (count, ["x" * length])


def test_a_lorebook_counts_towards_the_size_of_its_card():
    with pytest.raises(InvalidInputError, match="at most 10,000,000"):
        Character("Bo", character_book=[{"content": "x" * 10_000_000}])


@pytest.mark.parametrize(
    ("entry", "found"),
    [
        ({"keys": ["MILL"]}, True),
        ({"keys": "forge, mill"}, True),
        ({"keys": ["MILL"], "case_sensitive": True}, False),
        ({"keys": ["mill"], "enabled": False}, False),
        ({"keys": ["mill"], "selective": True, "secondary_keys": ["debt"]}, False),
        ({"constant": True}, True),
        ({"keys": ["/m.ll/i"], "use_regex": True}, True),
        ({"keys": ["("], "use_regex": True}, False),
    ],
)
def test_lore_comes_in_by_keyword(entry, found):
    book = Lorebook(entries=[entry | {"content": "@@depth 2\nFact"}])
    assert lore(book, ["Where is the mill?"]) == ["Fact"] * found


@pytest.mark.parametrize("blank", ["", [""]])
def test_blank_secondary_keys_hold_no_entry_back(blank):
    entry = {"keys": ["mill"], "secondary_keys": blank, "selective": True, "content": "It burned."}
    assert lore(Lorebook(entries=[entry]), ["The mill?"]) == ["It burned."]


@pytest.mark.parametrize(
    ("decorators", "expected"),
    [
        ("", "01010"),
        ("@@activate", "11111"),
        ("@@dont_activate", "00000"),
        ("@@dont_activate\n@@activate", "11111"),
        ("@@activate_only_after 2", "00010"),
        ("@@activate_only_every 3", "00010"),
        ("@@activate_only_every 0", "01010"),
        ("@@keep_activate_after_match", "01111"),
        ("@@dont_activate_after_match", "01000"),
        ("@@scan_depth 3", "01111"),
        ("@@scan_depth 1\r\n@@scan_depth 3\r", "01010"),
        ("@@additional_keys fire, debt", "00010"),
        ("@@exclude_keys fire, debt", "01000"),
        ("@@is_greeting 1", "00000"),
        ("@@unknown 4\n@@@also_unknown\n@@@activate_only_after 2\n@@@dont_activate", "00010"),
        ("@@depth soon\n@@@dont_activate", "00000"),
        ("@@depth 2\n@@@dont_activate", "01010"),
    ],
)
def test_decorators(decorators, expected):
    entry = entry_of(f"{decorators}\nFact", "mill")
    assert turns_with(entry, ["Hello", "mill", "Well", "mill debt", "Bye"]) == expected


def test_a_disabled_entry_stays_out_in_any_case():
    assert turns_with(entry_of("@@activate\nFact") | {"enabled": False}, ["Hello"]) == "0"


def test_no_decorator_breaks_a_turn_or_reaches_the_model():
    names, values = [*Decorators.model_fields, "x", ""], ["", " 0", " -3", " 1e99", " nan", " a,/(/", " user"]
    dice = Random(0)
    for _ in range(300):
        lines = [dice.choice(["@@", "@@@"]) + dice.choice(names) + dice.choice(values) for _ in range(4)]
        book = Lorebook(entries=[entry_of("\n".join([*lines, "Fact"]), "mill")])
        assert lore(book, ["mill", "Aye", "mill"]) in ([], ["Fact"])


@pytest.mark.parametrize(
    ("effect", "said", "expected"),
    [
        ({"sticky": 5}, "m----", "11100"),
        ({"cooldown": 3}, "mmmmm", "10101"),
        ({"sticky": 3, "cooldown": 3}, "m-mm-", "11011"),
        ({"delay": 4}, "mmmmm", "00111"),
    ],
)
def test_timed_effects_count_messages(effect, said, expected):
    assert turns_with(entry_of("Fact", "m", **effect), said) == expected


@pytest.mark.parametrize(
    ("settings", "least", "most"),
    [
        ({"probability": 0}, 0, 0),
        ({"probability": 30}, 70, 110),
        ({"probability": 0, "useProbability": False}, 300, 300),
        ({"probability": "often"}, 300, 300),
    ],
)
def test_probability_follows_the_seed(settings, least, most):
    book = Lorebook(entries=[entry_of("Fact", **settings)])
    first, again = ([len(lore(book, ["Hello"], seed=seed)) for seed in range(300)] for _ in range(2))
    assert first == again
    assert least <= sum(first) <= most


def test_each_turn_has_its_own_roll():
    assert set(turns_with(entry_of("Fact", probability=50), ["Hello"] * 12)) == {"0", "1"}


def test_a_group_gives_one_entry_by_weight_or_by_order():
    entries = [entry_of("Rain", group="sky", group_weight=300), entry_of("Sun", group="sky, light")]
    won = Counter("".join(lore(Lorebook(entries=entries), ["Hello"], seed=seed)) for seed in range(400))
    assert (won.keys(), 270 < won["Rain"] < 330) == ({"Rain", "Sun"}, True)
    entries.append(entry_of("Fog", group="sky", group_override=True, group_weight=0))
    assert lore(Lorebook(entries=entries), ["Hello"]) == ["Fog"]


@pytest.mark.parametrize(
    ("book", "count"), [({}, 9), ({"recursive_scanning": ""}, 9), ({"recursive_scanning": False}, 1)]
)
def test_recursion_follows_a_chain_unless_the_book_forbids_it(tmp_path, book, count):
    entries = [entry_of(f"See k{(number + 1) % 9}", f"k{number}") for number in range(9)]
    Conversation(None, Character("Bo", character_book=book | {"entries": entries})).save(tmp_path / "chat")
    assert len(lore(Conversation.load(tmp_path / "chat", None).character.character_book, ["k0"])) == count


def test_entries_that_wait_for_recursion_come_level_by_level():
    entries = [
        entry_of("@@exclude_keys Osric\nNobody runs it.", "mill", delay_until_recursion=2),
        entry_of("Osric runs it.", "mill", delay_until_recursion=True),
        entry_of("It grinds.", "wheel"),
    ]
    assert lore(Lorebook(entries=entries[1:]), ["mill"]) == []
    assert lore(Lorebook(entries=entries), ["mill wheel"]) == ["Osric runs it.", "It grinds."]


@pytest.mark.parametrize(
    ("first", "count"),
    [
        (entry_of("A{{hidden_key:Osric}}"), 2),
        (entry_of("A{{// Osric}}"), 1),
        (entry_of("Osric", probability=0), 0),
    ],
)
def test_what_recursion_reads(first, count):
    book = Lorebook(entries=[first, entry_of("Poor", "Osric")])
    assert len(lore(book, ["Hello"], fill=Character("Bo").fill)) == count


@pytest.mark.parametrize(
    ("budget", "count"), [({}, 7), ({"token_budget": " "}, 7), ({"token_budget": 500}, 6)]
)
def test_constant_entries_survive_the_budget(budget, count):
    constant = [entry_of(f"{number}" * 900) for number in range(6)]
    book = Lorebook(entries=[*constant, entry_of("Keyed", "mill") | {"priority": 999}], **budget)
    assert lore(book, ["mill"]) == [*(entry["content"] for entry in constant), "Keyed"][:count]


@pytest.mark.parametrize(
    ("low", "top", "kept"),
    [
        (entry_of("Low", "mill"), entry_of("Top", "mill"), ["Top"]),
        (entry_of("Low", "mill", ignore_budget=True), entry_of("Top", "mill"), ["Low"]),
        (entry_of("Low", "mill"), entry_of("@@ignore_on_max_context\nTop"), ["Low"]),
        (entry_of("Low", "mill"), entry_of("Top", "Low"), ["Low"]),
    ],
)
def test_what_goes_first_past_the_budget(low, top, kept):
    assert lore(Lorebook(entries=[low, top | {"priority": 9}], token_budget=1), ["mill"]) == kept


def test_constant_entries_have_a_limit_of_their_own():
    assert len(lore(Lorebook(entries=[entry_of("x" * 4096)] * 50), ["Hello"])) == 8
