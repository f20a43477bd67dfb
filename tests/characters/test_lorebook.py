import json

import pytest

from deliberate_decoding import Character, Conversation, InvalidInputError
from deliberate_decoding.characters.lorebook import Lorebook


def fires(key, said, secondary=(), **extensions):
    entry = {"keys": [key], "secondary_keys": list(secondary), "content": "Fact", "extensions": extensions}
    return bool(Lorebook(entries=[entry | {"selective": True, "use_regex": True}]).facts_for([said]))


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
    assert Lorebook(entries=[entry], scan_depth=1).facts_for(["mill", "Aye"]) == ["Fact"] * found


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
    facts = Lorebook(entries=entries, recursive_scanning=True).facts_for(["mill"])
    assert facts == ["Osric runs it.", "He is poor."][:count]


def test_a_name_as_a_key():
    book = Lorebook(entries=[{"keys": ["{{char}}"], "content": "Fact"}])
    assert book.facts_for(["Hello, Bo"], Character("Bo").fill) == ["Fact"]


def test_world_info_inside_a_card():
    entry = {"key": ["mill"], "keysecondary": ["debt"], "selective": True, "selectiveLogic": 2}
    book = Lorebook(entries={"0": entry | {"content": "A"}, "1": entry | {"content": "B", "disable": True}})
    assert (book.facts_for(["mill"]), book.facts_for(["mill debt"])) == (["A"], [])


@pytest.mark.parametrize(("count", "length"), [(13_000, 1), (2_000, 2_000)])
def test_a_large_lorebook_opens_and_so_does_its_saved_chat(tmp_path, count, length):
    entries = [{"keys": [f"k{number}"], "content": "x" * length} for number in range(count)]
    (tmp_path / "bo.json").write_text(json.dumps({"name": "Bo", "character_book": {"entries": entries}}))
    Conversation(None, Character.load(tmp_path / "bo.json")).save(tmp_path / "chat.json")
    book = Conversation.load(tmp_path / "chat.json", None).character.character_book
    assert (len(book.entries), book.facts_for(["k1999"])) == (count, ["x" * length])


def test_a_lorebook_counts_towards_the_size_of_its_card():
    with pytest.raises(InvalidInputError, match="at most 10,000,000"):
        Character("Bo", character_book=[{"content": "x" * 10_000_000}])
