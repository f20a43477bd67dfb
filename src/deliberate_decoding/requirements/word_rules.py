"""Requirements that hold word by word."""

import re
import unicodedata
from collections.abc import Iterable

import regex

from deliberate_decoding.backends.grammar import check_usable, escape
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.requirements.base import Requirement

MAX_WORDS = 10_000
MAX_WORD_LENGTH = 100
# Each word shown costs the time to read it.
_MOST_WORDS_SHOWN = 400

_LETTER = r"[\p{L}\p{N}]\p{M}*"
_WORD = regex.compile(rf"(?:{_LETTER})+(?:['’-](?:{_LETTER})+)*")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_OPENING, _CLOSING = "[\"'«“‘(¿¡「]", "[.,!?:;…\"'»”’)।،؟。，！？、」]"


def words_in(text: str) -> list[str]:
    """An apostrophe or a hyphen joins: "They're" is one word."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


class WordRule(Requirement):
    constraint: Constraint

    def _allow(self, word: str) -> None:
        """Marks are few and words are spaced, or a model would spell out a barred word around them."""
        chunk = f"{_OPENING}{{0,2}}(?:{word}){_CLOSING}{{0,3}}|[—–-]"
        gap = "[ \\n。，！？、]"
        self.constraint = Constraint((f"{gap}{{0,2}}(?:(?:{chunk}){gap}{{1,2}})*(?:{chunk})?",), whole=False)
        check_usable(self.constraint, type(self).__name__)

    def allows(self, word: str) -> bool:
        raise NotImplementedError

    def offenders(self, answer: str) -> list[str]:
        return [word for word in dict.fromkeys(words_in(answer)) if not self.allows(word)]

    def is_met(self, answer: str) -> bool:
        return not self.offenders(answer)

    def complaint(self, answer: str) -> str:
        return f"These words are not allowed: {', '.join(self.offenders(answer))}"


class MaxWordLength(WordRule):
    """No word has more letters than this. Digits count as letters; apostrophes and hyphens do not."""

    def __init__(self, letters: int) -> None:
        if isinstance(letters, bool) or not isinstance(letters, int) or not 0 < letters <= MAX_WORD_LENGTH:
            raise InvalidInputError(f"MaxWordLength takes 1 to {MAX_WORD_LENGTH} letters, not {letters!r}")
        self.letters = letters
        self.text = f"Use only words of at most {letters} letters"
        self._allow(f"{_LETTER}(?:['’-]?{_LETTER}){{0,{letters - 1}}}")

    @property
    def identity(self) -> object:
        return self.letters

    def allows(self, word: str) -> bool:
        return sum(map(str.isalnum, word)) <= self.letters


class Vocabulary(WordRule):
    """Only these words, in any letter case. A string is read as a list, whatever parts its words."""

    def __init__(self, words: Iterable[str] | str) -> None:
        entries = list(words) if isinstance(words, Iterable) and not is_text(words) else [words]
        if not all(map(is_text, entries)):
            raise InvalidInputError("Vocabulary needs a list of words")
        self.words = dict.fromkeys(word for entry in entries for word in words_in(str(entry)))
        if isinstance(words, set | frozenset):  # whose order changes from run to run
            self.words = dict.fromkeys(sorted(self.words))
        if not self.words:
            raise InvalidInputError("the Vocabulary is empty")
        if len(self.words) > MAX_WORDS:
            raise InvalidInputError(
                f"the Vocabulary has {len(self.words):,} words; the limit is {MAX_WORDS:,}"
            )
        self.text = f"Use only the {len(self.words)} words of the vocabulary"
        self._unspaced = {word for word in self.words if _UNSPACED.match(word)}
        spaced = [_spellings(word) for word in self.words if word not in self._unspaced]
        run = [f"(?:{'|'.join(map(escape, sorted(self._unspaced)))})+"] if self._unspaced else []
        self._allow("|".join(spaced + run))

    @property
    def instruction(self) -> str:
        shown = " ".join(list(self.words)[:_MOST_WORDS_SHOWN])
        if len(self.words) > _MOST_WORDS_SHOWN:
            return f"Use only simple, common words, such as: {shown}"
        return f"Use only these words: {shown}"

    @property
    def identity(self) -> object:
        return list(self.words)

    def allows(self, word: str) -> bool:
        """Where a script has no spaces, a run of allowed words is allowed."""
        if word in self.words or not self._unspaced:
            return word in self.words
        ends = [0]
        for end in range(1, len(word) + 1):
            if any(word[start:end] in self._unspaced for start in ends[-MAX_WORD_LENGTH:]):
                ends.append(end)
        return ends[-1] == len(word)


def _spellings(word: str) -> str:
    cases = (case for case in (word, word.capitalize(), word.upper()) if words_in(case) == [word])
    return re.sub("'", "['’]", "|".join(map(escape, dict.fromkeys(cases))))
