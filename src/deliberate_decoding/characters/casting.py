"""Turns a character into what the loop knows: a system prompt, facts for the turn, and requirements."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from deliberate_decoding.characters.assistant import NoAssistant
from deliberate_decoding.characters.character import Character
from deliberate_decoding.characters.lore.activation import Chat, facts_for
from deliberate_decoding.characters.lore.fact import Fact
from deliberate_decoding.characters.lore.settings import Extensions, Position
from deliberate_decoding.characters.setting import Setting
from deliberate_decoding.characters.world import WithinWorld
from deliberate_decoding.core.inserts import Insert
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.options import Options
from deliberate_decoding.prompts.characters import CONDUCT, ROLE
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.counts import Bounds, Count

_LONGEST_SETTING = 1500
_STAMMER = re.compile(r"(.{6,80}?)\1{4}")


def cast(character: Character, messages: Messages, options: Options) -> Options:
    """Plain decoding gets the same prompt and none of the checks."""
    lore, note = _lore(character, messages, options.seed), character.depth_prompt
    persona = _system_prompt(character, lore)
    last_word = character.post_history_instructions.replace("{{original}}", "")
    facts = [*map(character.fill, [*_placed(lore, None), last_word]), options.context]
    inserts = [fact.place for fact in lore if isinstance(fact.place, Insert)]
    inserts += [Extensions.read(note).insert(note["prompt"])] if note else []
    checks = () if options.plain else _checks(character, lore, messages, options)
    return replace(
        options,
        system="\n\n".join(filter(None, [persona, options.system])),
        context="\n".join(filter(None, facts)) or None,
        inserts=[replace(insert, text=text) for insert in inserts if (text := character.fill(insert.text))],
        requirements=[*options.rules.requirements, *checks],
        speaker=character.name,
        persona=persona,
        conduct=character.fill(CONDUCT),
    )


def _lore(character: Character, messages: Messages, seed: int | None) -> list[Fact]:
    spoken = tuple(said for said in messages if said.role != "system")
    greetings = map(character.fill, [character.first_mes, *character.alternate_greetings])
    opening = spoken[0].content.strip() if spoken[0].role == "assistant" else None
    greeting = next((number for number, text in enumerate(greetings) if text == opening), 0)
    return facts_for(character.character_book, Chat(spoken, character.fill, greeting, seed))


def _placed(lore: list[Fact], place: Position | None) -> list[str]:
    return [fact.text for fact in lore if fact.place == place]


def _system_prompt(character: Character, lore: list[Fact]) -> str:
    def at(place: Position) -> tuple[str, str]:
        return "", "\n".join(_placed(lore, place))

    parts = (
        ("", character.system_prompt.replace("{{original}}", ROLE) or ROLE),
        at("before_desc"),
        ("About {{char}}: ", character.description),
        at("after_desc"),
        ("Personality: ", character.personality),
        at("personality"),
        ("Scene: ", character.scenario),
        at("scenario"),
        ("How {{char}} talks:\n", re.sub(r"(?i)<start>\s*", "", character.mes_example)),
        ("The most words in a reply: ", str(character.max_words or "")),
    )
    return "\n\n".join(character.fill(label + text) for label, text in parts if text.strip())


def _checks(
    character: Character, lore: list[Fact], chat: Messages, options: Options
) -> Iterator[Requirement]:
    setting = character.fill(character.description or character.scenario or character.name)
    name = character.fill("{{char}}")
    notes = (character.personality, character.system_prompt, character.post_history_instructions)
    manner = "\n".join(filter(None, (setting[_LONGEST_SETTING:], *map(character.fill, notes))))
    player, told = character.fill("{{user}}:")[:-1], "\n".join(fact.text for fact in lore)
    yield WithinWorld(Setting(name, player, setting[:_LONGEST_SETTING], manner, told), chat)
    yield NoAssistant(name)
    yield _Unsaid(lambda reply: not speaks_for_user(character, reply), f"Speak only for {name}")
    if options.rules.shape_the_whole:
        return
    # A card's examples teach a model to write a script, with a name before each line.
    label = re.compile(rf"(?m)^\**(?:{re.escape(character.name)}|{re.escape(name)})\**:")
    yield _Unsaid(lambda reply: not label.search(reply), "Put no name before the reply")
    yield _Unsaid(lambda reply: not _stammers(reply), "Do not stammer or get stuck on one phrase")
    if character.max_words:
        yield _MostWords(character.max_words)


class _Unsaid(Requirement):
    """Told only once it is broken: a small model that is warned of a slip tends to make it."""

    instruction = ""

    def __init__(self, function: Callable[[str], bool], text: str) -> None:
        self._function, self.text = function, text

    def is_met(self, answer: str) -> bool:
        return self._function(answer)

    def complaint(self, answer: str) -> str:
        return self.text


class _MostWords(Count):
    instruction = ""  # the system prompt says it

    def __init__(self, most: int) -> None:
        super().__init__("words", Bounds(0, most))
        self.text, self.steered = f"Use at most {most} words", False


def _stammers(reply: str) -> bool:
    """Whether a line says one phrase five times in a row. Unlike a loop, it may then go on."""
    return any(len(re.findall(r"\w+", found[1])) > 1 for found in _STAMMER.finditer(reply))


def speaks_for_user(character: Character, reply: str) -> bool:
    names = f"{re.escape(character.fill('{{user}}:')[:-1])}|user|you|player|пользователь|игрок"
    return bool(re.search(rf"(?im)^[\s*]*(?:the )?(?:{names})\**:", reply))
