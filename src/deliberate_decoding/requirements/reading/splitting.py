"""Cuts a message into the sentences that may state a rule."""

import re

from deliberate_decoding.core.language import SURE_ENDS, words

# Rules stand at the start or the end of a long message.
SENTENCES_AT_EACH_END = 10
LONGEST_SENTENCE = 500
QUOTATION = r'"[^"\n]*"|«[^«»\n]*»|“[^“”\n]*”'

_WRAPPED_LINE = re.compile(r"(?<=[a-zа-я,])\n(?=[a-zа-я])")
_ITEM_NUMBER = re.compile(r"\A\d{1,2}[.)] +")
_LIST_AFTER_COLON = re.compile(r":[ \t]*\n+(?:[^\n]{1,60}(?:\n|\Z)){1,6}")
_SENTENCE = re.compile(
    rf"(?:{QUOTATION}|[^\n])+?"
    rf"""(?:(?<!\b\w)[.!?]+["»”]?(?= +[^\s|a-zа-я])|(?<=\w{{4}})[.!?]+(?= +[^|])"""
    rf"""|(?<=[.!?]["»”])(?= +[A-ZА-Я])|[{SURE_ENDS}]|$)""",
    re.MULTILINE,
)


def ends_of(text: str) -> str:
    """As much of each end as its sentences can take up."""
    end = SENTENCES_AT_EACH_END * LONGEST_SENTENCE
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"


def sentences_of(text: str) -> list[str]:
    """A line that ends with a colon keeps the short lines under it. A quotation alone is left out."""
    prose = _LIST_AFTER_COLON.sub(lambda found: _on_one_line(found[0]), _WRAPPED_LINE.sub(" ", ends_of(text)))
    found = [_ITEM_NUMBER.sub("", one.strip()) for one in _SENTENCE.findall(prose)]
    own = [one for one in found if len(one) <= LONGEST_SENTENCE and words(re.sub(QUOTATION, "", one))]
    return own[:SENTENCES_AT_EACH_END] + own[SENTENCES_AT_EACH_END:][-SENTENCES_AT_EACH_END:]


def _on_one_line(lines: str) -> str:
    return " | ".join(filter(None, map(str.strip, lines.splitlines()))).replace(": |", ":") + "\n"
