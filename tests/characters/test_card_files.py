import base64
import io
import json
import zipfile

import pytest
import yaml
from PIL import ExifTags, Image

from deliberate_decoding import Character, InvalidInputError
from deliberate_decoding.characters import card_files

FIELDS = {"name": "Мира", "description": "A baker", "first_mes": "Hello"}
CARD = json.dumps(FIELDS, ensure_ascii=False).encode()


def archive(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return data.getvalue()


def image(comment=b"", kind="WEBP"):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.UserComment: comment}
    Image.new("RGB", (2, 2)).save(data := io.BytesIO(), kind, exif=exif)
    return data.getvalue()


def load(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Character.load(folder / name)


SHARED = {
    "webui.json": '{"name": "Мира", "context": "A baker", "greeting": "Hello"}',
    "blank.json": '{"name": "Мира", "description": "", "char_persona": "A baker", "greeting": "Hello"}',
    "capitals.json": '{"Name": "Мира", "Description": ["A baker"], "First Message": "Hello"}',
    "agnai.json": '{"name": "Мира", "greeting": "Hello",'
    ' "persona": {"kind": "text", "attributes": {"text": ["A baker"]}}}',
    "webui.yaml": "name: Мира\ngreeting: Hello\nscenario: null\ncontext: |-\n  A baker\n",
    "front.md": "\ufeff---\r\nname: Мира\r\ngreeting: Hello\r\n---\r\nA baker\r\n",
    "heading.md": "---\nfirst_mes: Hello\n---\n# Мира\nA baker",
    "toml.md": '+++\ntitle = "Мира"\ngreeting = "Hello"\n+++\nA baker',
    "fenced.json": b"```json\n" + CARD + b"\n```",
    "card.charx": archive({"card.json": CARD, "assets/card.json": "{}"}),
    "folder.zip": archive({"mira/card.json": CARD}),
    "charx.jpeg": image(kind="JPEG") + archive({"card.json": CARD}),
    "ascii.webp": image(b"ASCII\0\0\0" + CARD + b"\0"),
    "unicode.webp": image(b"UNICODE\0" + CARD.decode().encode("utf-16-be")),
    "bytes.webp": image(",".join(map(str, CARD))),
    "base64.jpg": image(base64.b64encode(CARD).rstrip(b"="), "JPEG"),
    "misnamed.png": image(CARD),
}


@pytest.mark.parametrize("name", SHARED)
def test_a_card_as_it_is_shared(tmp_path, name):
    assert load(tmp_path, name, SHARED[name]) == Character(**FIELDS)


BROKEN = {
    "unknown.json": ('{"name": "Bo", "backstory": "A baker"}', "no 'description'.*backstory"),
    "entries.json": (json.dumps({"name": "Bo", "character_book": [{}] * 20_001}), "20,000 entries"),
    "open.md": ("---\nname: Bo\nA baker", "never closed"),
    "bad.md": ("---\nname: Bo\nscenario: a: b\n---", "YAML at line 3"),
    "alias.yaml": ("name: &a Bo\ncontext: *a", "line 2: aliases"),
    "deep.yaml": ("name: " + "[" * 600, "not valid YAML"),
    "long.yaml": ("name: " + "a" * 200_000, "at most 200,000"),
    "empty.charx": (archive({"other.json": CARD}), "one card.json"),
    "cut.charx": (archive({"card.json": CARD})[:60], "damaged"),
    "large.charx": (archive({"card.json": b" " * 10_000_001}), "larger than 10,000,000"),
    "many.charx": (archive(dict.fromkeys(map(str, range(10_001)), ""), 0), "more than 10,000 files"),
    "bzip.charx": (archive({"card.json": CARD}, zipfile.ZIP_BZIP2), "Deflate"),
    "photo.webp": (image(b"ASCII\0\0\0Holiday"), "holds no card"),
    "cut.webp": (image(CARD)[:40], "damaged"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_refusal_names_its_cause(tmp_path, name):
    with pytest.raises(InvalidInputError, match=BROKEN[name][1]):
        load(tmp_path, name, BROKEN[name][0])


def test_a_huge_image_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(card_files, "MAX_PIXELS", 3)
    with pytest.raises(InvalidInputError, match="pixels"):
        load(tmp_path, "card.webp", image(CARD))


def test_yaml_values_stay_text(tmp_path):
    character = load(tmp_path, "card.md", "---\nname: No\ndate: 2020-01-01\nmax_words: 9\n---\nA spy")
    assert character == Character("No", "A spy", max_words=9, other_fields={"date": "2020-01-01"})


def test_loose_types():
    entry = {"keys": ["fjord", None, 7], "content": ["Deep.", "Cold."], "insertion_order": "", "enabled": ""}
    book = {"scan_depth": "", "token_budget": " ", "entries": [entry, None]}
    card = {"name": "Bo", "alternate_greetings": "Hi", "personality": {"mood": "dry"}, "scenario": []}
    character = Character.from_card(card | {"character_book": book})
    assert (character.alternate_greetings, character.personality) == (["Hi"], "mood: dry")
    [read] = character.character_book.entries
    assert (read.keys, read.content, read.enabled) == (["fjord", "7"], "Deep.\nCold.", True)
    assert Character.from_card({"name": "Bo", "character_book": ""}) == Character("Bo")


def test_the_form_that_is_saved_and_digested_keeps_what_the_card_said():
    entry = {"keys": ["a"], "use_regex": True, "comment": "", "extensions": {"selectiveLogic": "odd"}}
    card = {"name": "Bo", "description": "A baker", "character_book": {"entries": [entry]}}
    other = {"context": "Paris", "greeting": "Hello"}
    saved = Character.from_card(card | other).model_dump(exclude_defaults=True)
    assert saved == card | {"other_fields": other}
    assert Character.from_card(saved).model_dump(exclude_defaults=True) == saved


@pytest.mark.parametrize("name", ["card.json", "card.yaml"])
def test_another_programs_field_names_are_read_in_any_format_and_stored(tmp_path, name):
    card = {"name": "Bo", "description": "A baker", "first_mes": "", "greeting": "Hi", "sampleChat": "Bo: Eh"}
    character = load(tmp_path, name, json.dumps(card) if "json" in name else yaml.dump(card))
    for one in (
        character,
        *(Character.from_card(character.stored(in_use_only=only)) for only in (False, True)),
    ):
        assert (one.greeting, one.mes_example) == ("Hi", "Bo: Eh")


def test_a_saved_character_without_a_description_opens_as_it_was():
    saved = {"name": "Mira", "other_fields": {"context": "A baker"}}
    assert Character.from_card(saved).model_dump(exclude_defaults=True) == saved


@pytest.mark.parametrize(
    ("stated", "is_digested"),
    [
        ({"token_budget": 500, "recursive_scanning": False}, False),
        ({"token_budget": 2048, "recursive_scanning": True}, True),
    ],
)
def test_a_lorebook_is_digested_as_the_releases_did(stated, is_digested):
    book = {"entries": [{"content": "Rain"}]}
    dumped = Character("Bo", character_book=book | stated).model_dump(exclude_defaults=True)
    assert dumped["character_book"] == (book | stated if is_digested else book)
