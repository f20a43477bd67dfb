"""The order in which a response puts the words that end its question."""

import re
from itertools import groupby

_REMARK = re.compile(r"\([^()]*\)|\\[a-z]+")
_WORD = re.compile(r"[^\W\d_]+(?:[-'&./][^\W\d_]+)*")
_LIST_END = re.compile(r":|(?<=[^\W\d])\. |\n\s*\n(?=\W*[^\W\d])")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.casefold().replace("’", "'"))


def words_to_order(question: str) -> list[str]:
    return words_in(question.rpartition(":")[2])


def ordered_words(response: str, question: str) -> list[str] | None:
    """The last list that has most of the words, other than one that only repeats the question's."""
    given = words_to_order(question)
    runs = []
    for part in _LIST_END.split(_REMARK.sub(" ", response)):
        said = [word for word in words_in(part) if word != "and" or word in given]
        runs += [list(run) for listed, run in groupby(said, given.__contains__) if listed]
    lists = [run for run in runs if len(run) > len(given) / 2]
    return next((run for run in reversed(lists) if run != given), given if lists else None)
