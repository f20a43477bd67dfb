"""Asks the model whether a text gives a field, without showing it the value that it wrote there.

Shown its value, a small model defends it. It does best if it first says what the field asks for.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.prompts import extraction as say
from deliberate_decoding.prompts.teaching import Dialogue
from deliberate_decoding.runtime.questions import YES_OR_NO, Questions, one_line
from deliberate_decoding.runtime.works import gather, if_possible
from deliberate_decoding.verifiers.extraction.fields import Field

_AT_ONCE = 32  # fields, so that neither memory nor a server's reply grows with the record
_SUBJECT_TOKENS, _MEANING_TOKENS, _QUOTE_TOKENS, _LINE_TOKENS = 12, 20, 24, 80


@dataclass(frozen=True)
class Heard:
    meaning: str = ""  # what the field asks for, in the model's words
    odds: Mapping[str, float] = field(default_factory=dict)  # of each verdict; empty if it gave none
    quote: str = ""
    messages: Messages = ()  # in which it was asked, where they can be continued
    lead: str = ""  # how the reply to them began


def _reply_up_to(ask: Questions, end: str, request: Generate) -> Work[str]:
    request = replace(request, unread_after=(end, "\n"))
    text, _ = yield from ask.reply(request, lambda so_far: end in so_far or "\n" in so_far)
    return text.partition(end)[0].partition("\n")[0]


def _subject_in(lead: str) -> str:
    return lead.removeprefix(say.IS_ABOUT).strip(" .\n")


@dataclass(frozen=True)
class Hearing:
    ask: Questions
    dialogue: Dialogue
    verdicts: tuple[str, ...]

    def of(self, text: str, fields: Sequence[Field], quoted: Collection[str] = ()) -> Work[dict[str, Heard]]:
        """By name. Those that are `quoted` come with the words that give them. Some may go unanswered."""
        fields, heard = list({one.name: one for one in fields}.values()), dict[str, Heard]()
        for at in range(0, len(fields), _AT_ONCE):
            heard |= yield from self._of_some(text, fields[at : at + _AT_ONCE], quoted)
        return heard

    def _of_some(self, text: str, fields: Sequence[Field], quoted: Collection[str]) -> Work[dict[str, Heard]]:
        abilities = self.ask.abilities
        if not (abilities.plans and self.ask.clock.used < 1):
            return {}
        messages, _ = self.ask.next_turn(self.dialogue, text)
        if not (abilities.continues and abilities.scores):
            return (yield from if_possible(self._all_at_once(messages, fields))) or {}
        lead = (yield from if_possible(self._lead(messages))) or ""
        heard = yield from gather(
            if_possible(self._one(messages, lead, one, one.name in quoted)) for one in fields
        )
        return {one.name: said for one, said in zip(fields, heard, strict=True) if said}

    def _lead(self, messages: Messages) -> Work[str]:
        yield from ()
        return ""

    def _meaning(self, messages: Messages, lead: str, asked: Field) -> Work[str]:
        return self._up_to(":", Generate(messages, _MEANING_TOKENS, asked.described + say.ASKS_FOR))

    def _one(self, messages: Messages, lead: str, asked: Field, is_quoted: bool) -> Work[Heard]:
        """The verdict does not see a description, whose format the model would look for in the text."""
        meaning = (yield from self._meaning(messages, lead, asked)).strip(" .")
        line = f"{lead}{asked.name}{say.ASKS_FOR} {meaning}:"
        odds = yield from self.ask.choose(messages, tuple(f" {one}" for one in self.verdicts), line)
        quote = ""
        if is_quoted and odds.best == f" {say.STATED}":
            quote = yield from self._up_to('"', Generate(messages, _QUOTE_TOKENS, line + say.IN_THE_WORDS))
        shares = {one.strip(): share for one, share in odds.shares.items()}
        return Heard(meaning, shares, quote, messages, lead)

    def _up_to(self, end: str, request: Generate) -> Work[str]:
        return self.ask.once(_reply_up_to, end, request)

    def _all_at_once(self, messages: Messages, fields: Sequence[Field]) -> Work[dict[str, Heard]]:
        asked = with_note(messages, say.ALL_AT_ONCE.format("\n".join(one.described for one in fields)))
        reply, _ = yield from self.ask.reply(Generate(asked, _LINE_TOKENS * len(fields)))
        verdict = "|".join(self.verdicts)
        rest = rf'(?: \(.*\))?\W*?{say.ASKS_FOR}(.*?): *\**({verdict})\b(?:.*?["“](.+)["”])?'
        lines = {one.name: re.search(rf"(?m)^\W*{re.escape(one.name)}{rest}", reply) for one in fields}
        return {
            name: Heard(line[1].strip(), {one: float(one == line[2]) for one in self.verdicts}, line[3] or "")
            for name, line in lines.items()
            if line
        }


@dataclass(frozen=True)
class RecordHearing(Hearing):
    """With the text in view, a small model bends a field's meaning to fit a decoy.

    So it names the record's subject, and then explains each field from that alone.
    """

    dialogue: Dialogue = say.IS_STATED
    verdicts: tuple[str, ...] = (say.STATED, say.MISSING)

    def _lead(self, messages: Messages) -> Work[str]:
        subject = yield from self._up_to(". ", Generate(messages, _SUBJECT_TOKENS, say.IS_ABOUT))
        return f"{say.IS_ABOUT} {subject.strip(' .')}.\n"

    def _meaning(self, messages: Messages, lead: str, asked: Field) -> Work[str]:
        line = say.FIELD_OF.format(_subject_in(lead), asked.described)
        examples, prefix = self.ask.next_example(say.MEANS, line)
        return self._up_to("\n", Generate(examples, _MEANING_TOKENS, prefix))

    def odds_of_a_match(self, heard: Heard, asked: Field, words: str) -> Work[float | None]:
        """That the words are the field's value. The model says what they are before it sees the field.

        The field keeps its own name here, so that one wrong explanation cannot spoil both views.
        """
        line = heard.lead + say.VALUE_IS.format(one_line(words))
        found = yield from self._up_to(". ", Generate(heard.messages, _MEANING_TOKENS, line))
        name = asked.described.replace("_", " ")
        line += say.IS_THAT.format(found.strip(" ."), name, _subject_in(heard.lead))
        yes, no = (f" {word}" for word in YES_OR_NO)
        return (yield from self.ask.choose(heard.messages, (yes, no), line)).shares.get(yes)
