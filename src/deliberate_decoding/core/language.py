"""A text's language and script, and what they mean for counting words and tokens."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import regex
from babel import Locale, localedata

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language_identifier import identifier

# Sentence ends of Chinese, Japanese, Indic and Arabic writing. Unlike a full stop, they have no other use.
SURE_ENDS = "。！？।؟"
# For `regex`: not within a word. The marks that end an emoji are no part of the word after it.
WORD_START = r"(?<![^\W\p{M}\p{Cf}][\p{M}\p{Cf}]*)"
# For a class of `regex`: the scripts that set no spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"

# A short request that seems to be in a rarer language is more often in a common relative of it.
_NAMED = "ar de el en es fa fr he hi it ja ko nl pl pt ru tr uk vi zh".split()  # noqa: SIM905
_NEAR_MISSES, _FEWEST_TO_TELL = 2, 8
_SAMPLE = 2000
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
_STEM = 5
# Unlike `re`, `regex` keeps a vowel sign or a stress mark inside its word. Those in emoji begin none.
_WORD = regex.compile(rf"[{_IDEOGRAPH}]|(?![\p{{M}}\p{{Cf}}])[^\W{_IDEOGRAPH}]+(?:['’-][^\W{_IDEOGRAPH}]+)*")
LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_NOT_PROSE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$|\\[A-Za-z]+|https?://\S+")
# Tokens for a word and words for a sentence, as common tokenizers and chat models have them.
_SIZES = {"LATIN": (1.25, 20), "CYRILLIC": (2.4, 16), "CJK": (0.9, 32)}


@dataclass(frozen=True)
class Language:
    name: str | None  # None unless it is sure, since naming the wrong one would do harm
    script: str | None

    @classmethod
    def of(cls, text: str) -> "Language":
        prose = _NOT_PROSE.sub(" ", text[:_SAMPLE])
        (code, odds), (_, runner_up), *_ = identifier().rank(prose)
        sure = odds >= max(0.25, 2 * runner_up)
        return cls(Locale("en").languages[code] if sure and code in _NAMED else None, script_of(prose))

    @classmethod
    def from_code(cls, code: str) -> "Language":
        """From ISO 639."""
        if code not in identifier().nb_classes or not localedata.exists(code):
            raise InvalidInputError(f"{code!r} is not a language that can be recognised")
        locale = Locale(code)
        return cls(locale.get_language_name("en"), script_of(locale.language_name or ""))

    @property
    def code(self) -> str:
        """Of ISO 639, by its script where its name is unsure."""
        named = (code for code in _NAMED if Locale("en").languages[code] == self.name)
        return next(named, "ru" if self.script == "CYRILLIC" else "en")

    @property
    def tokens_per_word(self) -> float:
        return self._sizes[0]

    @property
    def tokens_per_sentence(self) -> float:
        return self._sizes[0] * self._sizes[1]

    @property
    def _sizes(self) -> tuple[float, int]:
        return _SIZES.get(self.script or "LATIN", _SIZES["CYRILLIC"])


def likely_codes(text: str) -> list[str]:
    """Close relatives are confused, so there is more than one."""
    prose = _NOT_PROSE.sub(" ", text[:_SAMPLE]).lower()
    return [code for code, _ in identifier().rank(prose)[:_NEAR_MISSES]]


def is_in(text: str, code: str) -> bool | None:
    """None for a text too short to tell by. A near miss passes."""
    if code in likely_codes(text):
        return True
    return None if len(words(_NOT_PROSE.sub(" ", text[:_SAMPLE]))) < _FEWEST_TO_TELL else False


def words(text: str) -> list[str]:
    """Lower-case words. In Chinese and Japanese, each character counts as one."""
    return _WORD.findall(text.lower())


def stem(word: str) -> str:
    """A crude one that suits any language, since it is endings that vary."""
    return word.lower()[:_STEM]


def stems(text: str) -> set[str]:
    """Of the words that carry meaning. Short ones are mostly grammar."""
    return {stem(word) for word in words(text) if len(word) >= _STEM - 1}


def script_of(text: str) -> str | None:
    """The script of most of the words outside code and formulas."""
    prose = words(_NOT_PROSE.sub(" ", text))
    scripts = Counter(_script(word[0]) for word in prose if LETTERS.fullmatch(word) and not _is_symbol(word))
    return next((script for script, _ in scripts.most_common(1)), None)


def _is_symbol(word: str) -> bool:
    return word.isascii() and len(word) < 3


def _script(letter: str) -> str:
    name = unicodedata.name(letter, "CJK").split()[0]
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA")) else name
