"""Holds a character to what it can know: a hint before its reply, and verifiers of it."""

from dataclasses import replace
from functools import partial
from typing import Any

import regex

from deliberate_decoding.characters.assistant import NoAssistant, TalksAsItself
from deliberate_decoding.characters.brevity import length_by_card
from deliberate_decoding.characters.memory import reminder
from deliberate_decoding.characters.puzzled import AddsToTheEcho, Puzzled, asks_more, can_hide
from deliberate_decoding.characters.setting import Setting, Strange, fits
from deliberate_decoding.core.language import stem, stems, words
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.answering import Brief
from deliberate_decoding.deliberation.policies.whole import Whole
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts import characters as say
from deliberate_decoding.prompts.writing import as_rules
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.runtime.questions import one_line, shortened
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Outcome, Verifier
from deliberate_decoding.verifiers.opinions import as_score, odds_of_yes
from deliberate_decoding.verifiers.rules import Keeps


class WithinWorld(Requirement):
    """A character shows no knowledge from outside its setting."""

    instruction = ""  # its system prompt says so already

    def __init__(self, setting: Setting, chat: Messages) -> None:
        self.setting, self.text = setting, f"Know only what {setting.name} could know"
        self._chat = chat

    def complaint(self, answer: str) -> str:
        return say.CANNOT_KNOW.format(name=self.setting.name)

    def brief(self, task: Task) -> Work[Brief]:
        """A small model copies its puzzled replies, so it is also told when nothing is strange."""
        setting, name = self.setting, self.setting.name
        if (
            task.options.read_rules
            and task.abilities.plans
            and not (task.rules.count("words") or task.rules.shape_the_whole)
        ):
            length = yield from length_by_card(task.questions, setting.portrait)
            task = replace(task, rules=task.rules.with_stated(length, may_mask=lambda _: False))
            task = task.with_note(as_rules(rule.instruction for rule in length))
        works: list[Work[Any]] = [self._understood(task), reminder(task, setting, self._chat)]
        (is_familiar, strange), remembered = yield from gather(works)
        task = replace(task.with_note(remembered), conversation=with_note(task.conversation, remembered))
        plan = () if task.budget.is_long else (f"Answer as {name}",)
        if strange:
            plan = (f'Say that {name} has never heard of "{strange.words}", and answer the rest',)
            # A program would work out what the character cannot.
            task = replace(
                task.with_note(strange.hint), calculates=task.calculates and asks_more(task, strange)
            )
        elif is_familiar and not remembered and any(earlier.role == "user" for earlier in task.messages[:-1]):
            task = task.with_note(say.FAMILIAR.format(name=name))
        hidden = strange if can_hide(task) else None
        # A sampled reply is seldom better than a character's own, unless that is likely to leak.
        is_choice = (strange and not hidden) or task.preset.ways > 1
        samples = max(task.samples, task.preset.samples * bool(is_choice))
        task = replace(task, plan=plan, samples=samples, cuts=True, takes_complaints=False)
        verifiers: list[Verifier] = [_KeepsToWorld(task, self, strange), _OwnVoice(setting)]
        if no_assistant := task.rules.find(NoAssistant):
            verifiers.append(TalksAsItself(task, no_assistant, setting))
        verifiers += [AddsToTheEcho(strange)] if strange else []
        return Brief(task, verifiers, partial(Puzzled, hidden) if hidden else Whole)

    def _understood(self, task: Task) -> Work[tuple[bool | None, Strange | None]]:
        """Whether the message fits, and what is strange in it. What the card's lore speaks of is not."""
        is_familiar = yield from self.setting.fits_message(task)
        strange = (yield from self.setting.strange_in(task)) if is_familiar is False else None
        is_in_lore = strange and set() < stems(strange.words) <= stems(self.setting.lore)
        return (True, None) if is_in_lore else (is_familiar, strange)


class _KeepsToWorld(Keeps):
    """A reply that only just passes is still copied in later turns, so the least doubt scores best."""

    def __init__(self, task: Task, rule: WithinWorld, strange: Strange | None) -> None:
        super().__init__(task, rule)
        self._setting, self._strange = replace(rule.setting, is_puzzled=bool(strange)), strange

    def check(self, draft: Draft) -> Work[Outcome]:
        """To repeat a strange word while asking what it means is no leak. To guess near its meaning is."""
        task, strange, reply = draft.task, self._strange, draft.text
        heard = {stem(word) for word in words(strange.words if strange else "")}
        said = regex.sub(r"\w+", lambda word: "…" if stem(word[0]) in heard else word[0], reply)
        if strange and stems(reply) & strange.giveaways:
            doubt: float | None = 1.0
        else:
            doubt = yield from self._setting.odds_of_anachronism(task, said)
        return replace(self.outcome(fits(doubt), reply), score=1 - (doubt or 0))


class _OwnVoice(Verifier):
    stage = "rank"

    def __init__(self, setting: Setting) -> None:
        self._name, self._portrait = setting.name, shortened(setting.portrait)

    def check(self, draft: Draft) -> Work[Outcome]:
        request, question = one_line(draft.task.request), say.OWN_VOICE.format(self._name)
        asked = say.EXCHANGE.format(
            portrait=self._portrait, request=request, name=self._name, reply=draft.text, question=question
        )
        return Outcome(score=as_score([(yield from odds_of_yes(draft.task, (Message("user", asked),)))]))
