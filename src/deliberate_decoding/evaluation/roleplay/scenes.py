"""Reads what characters are asked: RoleBench, CharacterEval, or rows with cards of one's own."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from deliberate_decoding.characters.character import Character
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, read_records
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.evaluation.harness import Task

BUDGET = 150
# CharacterEval's three files lie side by side under these names.
_DIALOGUES, _PROFILES, _ASPECTS = "test_data.jsonl", "character_profiles.json", "id2metric.jsonl"


@dataclass(frozen=True)
class Scene:
    """`tells` are words that only a reply which knows the answer would hold."""

    character: Character
    references: tuple[str, ...] = ()
    aspects: tuple[str, ...] = ()
    knows: bool | None = None
    tells: tuple[str, ...] = ()
    catchphrases: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()


def read_scenes(path: Path) -> list[Task[Scene]]:
    path = _file_in(path) if path.is_dir() else path
    records = read_records(path)
    if records[0].get("context") and not records[0].get("question", "prompt"):
        profiles, aspects = (_one_object(path.with_name(name)) for name in (_PROFILES, _ASPECTS))
        return [_dialogue(record, profiles, aspects) for record in records]
    card = cache(lambda name: Character.load(beside if (beside := path.parent / name).is_file() else name))
    return [_question(record, card) for record in records]


def _file_in(folder: Path) -> Path:
    files = [folder / _DIALOGUES] if (folder / _DIALOGUES).is_file() else list(folder.glob("*.jsonl"))
    if len(files) != 1:
        raise InvalidInputError(f"{folder} has {len(files)} JSON Lines files; name the one to use")
    return files[0]


def _one_object(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InvalidInputError(f"CharacterEval's dialogues need {path.name} beside them")
    return {name: value for record in read_records(path) for name, value in record.fields.items()}


def _task(prompt: str, scene: Scene, key: object) -> Task[Scene]:
    options = RunOptions(max_tokens=BUDGET, character=scene.character)
    return Task(prompt, scene, options, key, scene.character.name)


def _dialogue(record: Record, profiles: dict[str, Any], aspects: dict[str, Any]) -> Task[Scene]:
    role, key = record.text("role"), record.get("id")
    if role not in profiles:
        raise record.error(f"{_PROFILES} has no profile of {role}")
    listed = aspects.get(str(key), [])
    if not (isinstance(listed, list) and all(isinstance(pair, list) and pair for pair in listed)):
        raise record.error(f"{_ASPECTS} must give this row a list of [name, Chinese name] pairs")
    character = Character(role, json.dumps(profiles[role], ensure_ascii=False))
    names = tuple(str(pair[0]).lower() for pair in listed)
    return _task(record.text("context"), Scene(character, aspects=names), key)


def _question(record: Record, card: Callable[[str], Character]) -> Task[Scene]:
    given = record.get("character")
    try:
        if given is None:
            character = Character(record.text("role"), record.get("description") or "")
        else:
            character = card(given) if isinstance(given, str) else Character.from_card(given)
    except InvalidInputError as error:
        raise record.error(str(error).removeprefix(f"{record.where}: ")) from None
    knows, tells = record.get("knows"), _texts(record, "tells")
    if not isinstance(knows, bool | None) or (knows is not None and not tells):
        raise record.error("'knows' must be true or false, and needs 'tells'")
    scene = Scene(
        character,
        _texts(record, "generated", "references", "reference"),
        tuple(aspect.lower() for aspect in _texts(record, "aspects")),
        knows,
        tells,
        _texts(record, "catchphrases"),
        _texts(record, "forbidden"),
    )
    return _task(record.text("question", "prompt").strip(), scene, record.get("id", "key"))


def _texts(record: Record, *names: str) -> tuple[str, ...]:
    value = record.get(*names) or []
    listed = [value] if isinstance(value, str) else value
    if not (isinstance(listed, list) and all(isinstance(text, str) for text in listed)):
        raise record.error(f"{names[0]!r} must be a text or a list of texts")
    return tuple(filter(None, map(str.strip, listed)))
