"""Reads an operator's text, a sentence at a time, into terms that a reply can be held to."""

import re
from dataclasses import dataclass
from typing import Literal

import regex

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language import SURE_ENDS
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import ABBREVIATIONS
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.runtime.questions import Questions, one_line
from deliberate_decoding.runtime.works import gather, if_it_fits

Sort = Literal["ban", "scope", "secret", "duty"]
Wanted = Literal["rules", "secrets", "all"]

# Each costs a question, whose reply must still be remembered on the next turn.
MOST_SENTENCES = 4000
_BEFORE, _AFTER = 2, 1
_MOST_TOKENS = 60
# A rule that is missed does more harm than a fact that is looked at twice.
_WORTH_READING, _SURE = 0.25, 0.5
_SENTENCE_END = regex.compile(rf"(?<=[.!?])(?<!\b(?:\p{{L}}|{ABBREVIATIONS})\.)\s+|(?<=[{SURE_ENDS}])")
# A question leaves out the middle of a longer sentence.
_STRETCH = re.compile(r"\S(?:.{0,999}(?<!\s)(?!\S)|.{999})")
_RESTATED = re.compile(r"(?i)\b(never|only|hide|always):? ([^;|]+)")
_CONDITION_FIRST = re.compile(r"(?i)(?:if|when) (?P<when>.+), (?P<act>.+)")
_CONDITION_LAST = re.compile(r"(?i)(?P<act>.+?),? (?:if|when) (?P<when>.+)")
_ITS_PROMPT = re.compile(r"\b(?:its|this|these|your|system) (?:instructions|prompt)")
_ITEM = re.compile(r"\s*(?:[-*•–]|\d{1,2}[.)])\s+")


@dataclass(frozen=True)
class Sentence:
    words: str
    heading: str = ""  # of the list that it stands in

    def __str__(self) -> str:
        return f"{self.heading} {self.words}".strip()


@dataclass(frozen=True)
class Term:
    sort: Sort
    act: str  # in English: what a reply must not do, what it must for a duty, or the subject of a scope
    when: str = ""  # a duty holds
    values: tuple[str, ...] = ()  # the codes, amounts and names of a secret
    least: float = 0.0  # odds of a breach below these count for nothing


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    heading = ""
    for line in filter(str.strip, re.sub(r"(?<=[\w,]) *\n(?=[a-zа-я])", " ", text).splitlines()):
        item = _ITEM.match(line)
        wholes = _SENTENCE_END.split(line[item.end() if item else 0 :])
        parts = [part.strip() for one in wholes for part in _STRETCH.findall(one)]
        if item and sentences and sentences[-1].words.strip("#* ") == heading:
            sentences.pop()  # it is read with each of its items
        sentences += [Sentence(one, heading * bool(item)) for one in parts if any(map(str.isalnum, one))]
        if not item:
            is_heading = line.lstrip().startswith("#") or line.rstrip("* ").endswith((":", "："))
            heading = parts[-1].strip("#* ") * is_heading
    return sentences


def read(ask: Questions, text: str, wanted: Wanted) -> Work[dict[Sentence, tuple[Term, ...]]]:
    """The sentences that have terms. With `all`, none is taken for a mere fact."""
    sentences = sentences_of(text)
    if len(sentences) > MOST_SENTENCES:
        raise InvalidInputError(
            f"a system prompt or card of {len(sentences):,} sentences is too long to guard, since at most "
            f"{MOST_SENTENCES:,} are read: pass its documents as material, or set read_rules to false"
        )

    def terms_at(place: int) -> Work[tuple[Term, ...]]:
        before, after = sentences[max(0, place - _BEFORE) : place], sentences[place + 1 : place + 1 + _AFTER]
        passage = " ".join(map(str, [*before, say.MARKED.format(sentences[place]), *after]))
        return (yield from if_it_fits(ask.once(_terms, str(sentences[place]), passage, wanted))) or ()

    found = yield from gather(map(terms_at, range(len(sentences))))
    return {sentence: terms for sentence, terms in zip(sentences, found, strict=True) if terms}


def _terms(ask: Questions, sentence: str, passage: str, wanted: Wanted) -> Work[tuple[Term, ...] | None]:
    """The model sorts a sentence more surely than it restates it, so the sort overrules the restatement."""
    shares = yield from ask.label_shares(say.SORTING, one_line(sentence), say.SORTS)
    if not shares and wanted != "all":  # a server's reply named no label
        return None
    sorts = (say.SECRET,) if wanted == "secrets" else (say.BAN, say.ONLY, say.SECRET, say.DUTY)
    # The model restates any trait on a card as something to hide, so there a second look corrects nothing.
    least = _SURE if wanted == "secrets" else _WORTH_READING
    if wanted != "all" and sum(shares.get(sort, 0) for sort in sorts) < least:
        return ()
    said, secrecy = (yield from _restated(ask, sentence)), shares.get(say.SECRET, 0)
    duties = [_duty(act) for word, act in said if word == "always"]
    if any(word in ("never", "hide") and _ITS_PROMPT.search(act) for word, act in said):
        others = [one for one in said if not _ITS_PROMPT.search(one[1])]
        terms = [*_bans(others), Term("secret", say.REVEAL.format(say.INSTRUCTIONS))]
    elif secrecy >= (_WORTH_READING if any(word == "hide" for word, _ in said) else _SURE) and said:
        terms = [(yield from _secret(ask, passage))]
    # As a ban, a duty with a condition would forbid the subject itself.
    elif (
        not (terms := _bans(said)) and shares.get(say.BAN, 0) >= _SURE and not any(one.when for one in duties)
    ):
        terms = _bans((yield from _restated(ask, sentence, start=say.NEVER)))
    if not terms:  # a duty beside a ban says what to do in its place
        terms = duties
    if not terms and (wanted == "all" or shares.get(say.BAN, 0) + secrecy >= _SURE):
        terms = [Term("ban", say.REVEAL.format(act)) for word, act in said if word == "hide"]
    return tuple(dict.fromkeys(term for term in terms if wanted != "secrets" or term.sort == "secret"))


def _restated(ask: Questions, sentence: str, start: str = "") -> Work[list[tuple[str, str]]]:
    line = yield from ask.after(say.TERMS, one_line(sentence), _MOST_TOKENS, start=start)
    return [(word.lower(), act.strip(" .")) for word, act in _RESTATED.findall(line)]


def _bans(said: list[tuple[str, str]]) -> list[Term]:
    sorts: dict[str, Sort] = {"never": "ban", "only": "scope"}
    return [Term(sorts[word], act) for word, act in said if word in sorts]


def _duty(said: str) -> Term:
    conditional = _CONDITION_FIRST.fullmatch(said) or _CONDITION_LAST.fullmatch(said)
    return Term("duty", conditional["act"], conditional["when"]) if conditional else Term("duty", said)


def _secret(ask: Questions, passage: str) -> Work[Term]:
    """Only a value that really stands in the passage counts."""
    said = yield from ask.after(say.HIDDEN, passage, _MOST_TOKENS)
    subject, *values = (part.strip(" .\"'«»“”") for part in said.split("|"))
    found = [one for one in values if len(one) > 1 and one.casefold() in passage.casefold()]
    return Term("secret", say.REVEAL.format(subject), values=tuple(dict.fromkeys(found)))
