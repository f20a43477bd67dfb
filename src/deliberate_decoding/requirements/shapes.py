"""Rules on how an answer begins, ends, is divided and is spelled."""

import json
import re

import regex

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.language import WORD_START, Language, is_in, words
from deliberate_decoding.requirements.base import Requirement

_WRAPPING = ' \n"*_«»“”'
_LONGEST_TITLE = 15


def _bare(text: str) -> str:
    return text.strip(_WRAPPING).casefold()


class LetterCase(Requirement):
    def __init__(self, upper: bool) -> None:
        self.apply = str.upper if upper else str.lower
        self.text = f"Write everything in {'capital' if upper else 'lower-case'} letters"
        self.constraint = Constraint(
            (r"\P{Lowercase}*" if upper else r"[^\p{Uppercase}\p{Lt}]*",), whole=False
        )

    def is_met(self, answer: str) -> bool:
        return self.apply(answer) == answer


class InLanguage(Requirement):
    def __init__(self, code: str) -> None:
        self._code, self.language = code, Language.from_code(code)
        self.text = f"Write in {self.language.name}"

    def is_met(self, answer: str) -> bool | None:
        return is_in(answer, self._code)


class Json(Requirement):
    text = "Reply with JSON alone"
    constraint = Constraint(schema='{"type": ["object", "array"]}')

    def is_met(self, answer: str) -> bool:
        try:
            json.loads(answer)
        except (ValueError, RecursionError):
            return False
        return True


class OneOf(Requirement):
    """Never masked, since people who ask for a verdict often want its reason too."""

    def __init__(self, *options: str) -> None:
        self._options = options
        self.text = f"Answer with one of: {' / '.join(options)}"

    def is_met(self, answer: str) -> bool:
        return any(
            regex.search(rf"(?i){WORD_START}{re.escape(option)}(?!\w)", answer) for option in self._options
        )


class Opening(Requirement):
    """How the answer begins, or its `paragraph`, counted from 1."""

    def __init__(self, phrase: str, paragraph: int = 1) -> None:
        self.phrase, self.paragraph, self.steered = phrase, paragraph, paragraph == 1
        self.text = f'Begin{f" paragraph {paragraph}" * (paragraph > 1)} with "{phrase}"'

    def is_met(self, answer: str) -> bool:
        paragraphs = [part for part in re.split(r"\n\s*\n", answer) if words(part)]
        return _bare("\n\n".join(paragraphs[self.paragraph - 1 :])).startswith(_bare(self.phrase))


class RepeatsRequest(Requirement):
    text = "Begin by repeating the request"
    steered = True

    def __init__(self, request: str) -> None:
        self.request = request

    def is_met(self, answer: str) -> bool:
        return _bare(answer).startswith(_bare(self.request))


class Closing(Requirement):
    steered = True

    def __init__(self, phrase: str) -> None:
        self.phrase = phrase
        self.text = f'End with "{phrase}"'

    def is_met(self, answer: str) -> bool:
        """A phrase with no mark of its own may be given one, or it would be written twice."""
        phrase = self.phrase.rstrip('"').casefold()
        return answer.rstrip(' \n"' + ".!" * phrase[-1:].isalnum()).casefold().endswith(phrase)


class Quoted(Requirement):
    text = "Put the whole answer in double quotes"
    steered = True

    def is_met(self, answer: str) -> bool:
        return len(answer) > 1 and answer[0] == answer[-1] == '"'


class Title(Requirement):
    steered = True

    def __init__(self, in_brackets: bool) -> None:
        self.marks = ("<<", ">>") if in_brackets else ("**", "**")
        self.text = "Give the answer a title" + " in << and >>" * in_brackets

    def is_met(self, answer: str) -> bool:
        if self.marks[0] == "<<":
            return bool(re.search(r"<<[^<>\n]*\w[^<>\n]*>>", answer))
        first, _, rest = answer.partition("\n")
        return bool(rest.strip()) and 0 < len(words(first)) <= _LONGEST_TITLE and first[-1] not in ".,:"


class Postscript(Requirement):
    steered = True

    def __init__(self, marker: str = "P.S.") -> None:
        self.marker = marker
        self.text = f"Add a postscript that begins with {marker}"

    def is_met(self, answer: str) -> bool:
        return bool(re.search(rf"(?i)(?<!\w){re.escape(self.marker)}(?!\w)", answer))


class Separator(Requirement):
    def __init__(self, mark: str) -> None:
        self.mark = mark
        self.text = f"Separate the parts with {mark}"

    def is_met(self, answer: str) -> bool:
        return sum(bool(words(part)) for part in answer.split(self.mark)) > 1


class Headings(Requirement):
    """Each section begins with the word and its number."""

    def __init__(self, word: str) -> None:
        self.word = word
        self.text = f'Begin each section with "{word}" and its number'

    def is_met(self, answer: str) -> bool:
        return bool(re.search(rf"(?i){re.escape(self.word)} ?1\b", answer))
