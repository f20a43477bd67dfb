"""Only a character who is a machine may talk as an AI assistant does."""

import re

from deliberate_decoding.characters.setting import Setting
from deliberate_decoding.core.requests import Work
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts.characters import IS_A_MACHINE, MACHINE_OR_NOT
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.runtime.questions import one_line
from deliberate_decoding.runtime.works import if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Outcome
from deliberate_decoding.verifiers.rules import Keeps

_ASSISTANT = re.compile(
    r"(?i)\b(?:as an?|I(?:'m|’m| am)(?: just| only)? an?) (?:[\w-]+-based )?(?:AI|artificial intelligence"
    r"|(?:large )?language model|(?:virtual|helpful) assistant|chatbot|fictional character)\b"
    r"|how (?:can|may) I assist you"
    r"|\b(?:как|я(?: —| -| всего лишь| просто)?) (?:ИИ|искусственный интеллект|языковая модель|чат-бот"
    r"|(?:виртуальный|цифровой) (?:помощник|ассистент))\b"
)


def sounds_like_an_assistant(reply: str) -> bool:
    return bool(_ASSISTANT.search(reply))


class NoAssistant(Requirement):
    instruction = ""  # a small model that is warned of a slip tends to make it

    def __init__(self, name: str) -> None:
        self.text, self._name = f"Use none of an AI assistant's stock phrases, unless {name} is one", name

    def is_met(self, answer: str) -> bool | None:
        return None if sounds_like_an_assistant(answer) else True

    def complaint(self, answer: str) -> str:
        return f"{self._name} is no machine and no assistant. Reply only as {self._name} would"


class TalksAsItself(Keeps):
    """The model is asked what the character is only once a reply has such a phrase."""

    def __init__(self, task: Task, rule: NoAssistant, setting: Setting) -> None:
        super().__init__(task, rule)
        self._card = one_line(f"{setting.name}: {setting.portrait}")

    def check(self, draft: Draft) -> Work[Outcome]:
        if self.rule.is_met(draft.text):
            return Outcome(True)
        asked = draft.task.questions.label(IS_A_MACHINE, self._card, MACHINE_OR_NOT)
        machine = (yield from if_possible(asked)) if draft.task.abilities.plans else None
        return self.outcome((machine or 0) > 0.5, draft.text)
