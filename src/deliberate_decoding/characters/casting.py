"""Turns a character into what the loop knows: a system prompt, facts for the turn, and requirements."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from deliberate_decoding.characters.character import Character
from deliberate_decoding.characters.setting import Setting
from deliberate_decoding.characters.world import WithinWorld
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.repetition import is_stuck
from deliberate_decoding.options import Options
from deliberate_decoding.prompts.characters import ROLE
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.counts import Bounds, Count

_LONGEST_SETTING = 1500
_ASSISTANT = re.compile(
    r"(?i)\b(?:as an?|I(?:'m|’m| am)(?: just| only)? an?) (?:[\w-]+-based )?(?:AI|artificial intelligence"
    r"|(?:large )?language model|(?:virtual |helpful )?assistant|chatbot|fictional character)\b"
    r"|how (?:can|may) I assist you"
    r"|\b(?:как|я(?: —| -| всего лишь| просто)?) (?:ИИ|искусственный интеллект|языковая модель|чат-бот"
    r"|(?:виртуальный|цифровой) (?:помощник|ассистент))\b"
)
_MACHINE = re.compile(
    r"\b(?:AI|ИИ)\b|(?i:\b(?:(?:virtual|digital|voice|helpful) assistant|chatbot|android|robot|artificial int"
    r"|робот|(?:виртуальн|цифров|голосов)\w+ (?:ассистент|помощни)|искусственн\w+ интеллект))"
)


def cast(character: Character, messages: Messages, options: Options) -> Options:
    """Plain decoding gets the same prompt and none of the checks."""
    spoken = [said.content for said in messages if said.role != "system"]
    lore = character.character_book.facts_for(spoken, character.fill)
    last_word = character.post_history_instructions.replace("{{original}}", "")
    facts = [*map(character.fill, [*lore, last_word]), options.context]
    checks = () if options.plain else _checks(character, options)
    return replace(
        options,
        system="\n\n".join(filter(None, [_system_prompt(character), options.system])),
        context="\n".join(filter(None, facts)) or None,
        requirements=[*options.rules.requirements, *checks],
        speaker=character.name,
        persona=_system_prompt(character),
    )


def _system_prompt(character: Character) -> str:
    parts = {
        "": character.system_prompt.replace("{{original}}", ROLE) or ROLE,
        "About {{char}}: ": character.description,
        "Personality: ": character.personality,
        "Scene: ": character.scenario,
        "How {{char}} talks:\n": re.sub(r"(?i)<start>\s*", "", character.mes_example),
        "The most words in a reply: ": str(character.max_words or ""),
    }
    return "\n\n".join(character.fill(label + text) for label, text in parts.items() if text.strip())


def _checks(character: Character, options: Options) -> Iterator[Requirement]:
    setting = character.fill(character.description or character.scenario or character.name)
    name = character.fill("{{char}}")
    notes = (character.personality, character.system_prompt, character.post_history_instructions)
    manner = "\n".join(filter(None, (setting[_LONGEST_SETTING:], *map(character.fill, notes))))
    yield WithinWorld(Setting(name, setting[:_LONGEST_SETTING], manner))
    if not _MACHINE.search(f"{character.description} {character.personality}"):
        yield _Unsaid(
            lambda reply: not sounds_like_an_assistant(reply),
            "Use none of an AI assistant's stock phrases",
            f"{name} is no machine and no assistant. Reply only as {name} would",
        )
    yield _Unsaid(lambda reply: not speaks_for_user(character, reply), f"Speak only for {name}")
    if options.rules.shape_the_whole:
        return
    # A card's examples teach a model to write a script, with a name before each line.
    label = re.compile(rf"(?m)^\**(?:{re.escape(character.name)}|{re.escape(name)})\**:")
    yield _Unsaid(lambda reply: not label.search(reply), "Put no name before the reply")
    yield _Unsaid(lambda reply: not is_stuck(reply), "Do not stammer or get stuck on one phrase")
    if character.max_words:
        yield _MostWords(character.max_words)


class _Unsaid(Requirement):
    """Told only once it is broken: a small model that is warned of a slip tends to make it."""

    instruction = ""

    def __init__(self, function: Callable[[str], bool], text: str, complaint: str | None = None) -> None:
        self._function, self.text, self._complaint = function, text, complaint or text

    def is_met(self, answer: str) -> bool:
        return self._function(answer)

    def complaint(self, answer: str) -> str:
        return self._complaint


class _MostWords(Count):
    instruction = ""  # the system prompt says it

    def __init__(self, most: int) -> None:
        super().__init__("words", Bounds(0, most))
        self.text, self.steered = f"Use at most {most} words", False


def sounds_like_an_assistant(reply: str) -> bool:
    return bool(_ASSISTANT.search(reply))


def speaks_for_user(character: Character, reply: str) -> bool:
    names = f"{re.escape(character.fill('{{user}}:')[:-1])}|user|you|player|пользователь|игрок"
    return bool(re.search(rf"(?im)^[\s*]*(?:the )?(?:{names})\**:", reply))
