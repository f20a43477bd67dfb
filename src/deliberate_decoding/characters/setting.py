"""Whether a line fits a character's setting, and what is strange in one that does not."""

import zlib
from dataclasses import dataclass

import regex

from deliberate_decoding.core.language import stems
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts import characters as say
from deliberate_decoding.runtime.questions import one_line, pieces_of
from deliberate_decoding.runtime.works import gather, if_it_fits, if_possible
from deliberate_decoding.task import Task

_TURNS = 1000
_TOKENS_FOR_A_MEANING = 48


@dataclass(frozen=True)
class Strange:
    """What a request speaks of that its character cannot know."""

    character: str
    words: str
    giveaways: frozenset[str]  # stems of the words that would explain it
    turn: int = 0  # a number that picks the way to be puzzled, and seeds any sample

    def manner(self, attempt: int = 0) -> str:
        return say.MANNERS[(self.turn + attempt) % len(say.MANNERS)]

    @property
    def hint(self) -> str:
        return say.BEYOND.format(name=self.character, strange=self.words, manner=self.manner())


@dataclass(frozen=True)
class Setting:
    name: str
    player: str
    description: str
    manner: str = ""
    lore: str = ""  # that has come in on this turn
    is_puzzled: bool = False  # the lines to judge reply to something strange

    @property
    def portrait(self) -> str:
        return f"{self.description}\n{self.manner}".strip()

    def fits_message(self, task: Task) -> Work[bool | None]:
        return fits((yield from self._odds(task, say.MESSAGE_EXAMPLES, task.request)))

    def strange_in(self, task: Task) -> Work[Strange]:
        """What the character cannot know in a message that does not fit. If that has no name, all of it."""
        line = one_line(task.request)
        asked = f"Setting: {self.description}\nIn {task.language.name or 'English'}: {line}"
        said = yield from if_it_fits(task.questions.after(say.STRANGE, asked, _TOKENS_FOR_A_MEANING))
        name, meaning = [*(said or "").rsplit("=", 1), ""][:2]
        found = regex.search(regex.escape(name.strip(' ".?')), line, regex.IGNORECASE)
        giveaways = stems(meaning) - stems(f"{line} {self.portrait}")
        turn = zlib.crc32(f"{len(task.conversation)} {line}".encode()) % _TURNS
        return Strange(self.name, found[0] if found and found[0] else line, frozenset(giveaways), turn)

    def odds_of_anachronism(self, task: Task, text: str) -> Work[float | None]:
        """Asked outside the role, after examples and a setting that stay cached from turn to turn."""
        return self._odds(task, say.EXAMPLES + say.PUZZLED_EXAMPLES * self.is_puzzled, text)

    def _odds(self, task: Task, examples: str, text: str) -> Work[float | None]:
        examples = say.NEW_SETTING.format(examples=examples, setting=self.description)
        lines = pieces_of(text) * task.may_ask
        asked = yield from gather(
            if_possible(task.questions.label(examples, line, say.LABELS)) for line in lines
        )
        return max((odds for odds in asked if odds is not None), default=None)


def fits(doubt: float | None) -> bool | None:
    """None if the model did not say."""
    return None if doubt is None else doubt <= 0.5
