"""The part of a message that may set rules, and its sentences."""

import regex

from deliberate_decoding.core.language import SURE_ENDS, words
from deliberate_decoding.core.sentences import ABBREVIATIONS, paragraphs_of

# Rules stand at the start or the end of a long message.
SENTENCES_AT_EACH_END, _LONGEST_SENTENCE = 10, 500
_LONGEST_ORDER = 500  # characters
_LONGEST_PHRASE = 10  # in words
_CHARACTERS_AT_EACH_END = SENTENCES_AT_EACH_END * _LONGEST_SENTENCE
_ENCLOSED = regex.compile(
    r"(?s)(`{3,}+|~{3,}+|\"{3}|'{3}).*?(?:\1|\Z)|(?<!<)<(\p{L}[\w-]{0,40}+)[^<>\n]{0,200}+>.*</\2>|(?m:^>[^\n]*)"
)
_QUOTATION = r'"[^"\n]*"|«[^«»\n]*»|[“„][^“”\n]*[“”]'
_SENTENCE = regex.compile(
    rf"(?m)(?:{_QUOTATION}|[^\n])+?"
    rf"""(?:(?<!(?<!['’])\b(?:\p{{L}}|{ABBREVIATIONS}))[.!?]+(?= )"""
    rf"""|(?<=[.!?]["»”])(?= +[^\sa-zа-я])|[{SURE_ENDS}]|$)"""
)


def instructions_in(message: str) -> str:
    """Whatever is fenced, set between tags or quoted with > is material, wherever it stands."""
    if len(message) > 2 * _CHARACTERS_AT_EACH_END:
        message = f"{message[:_CHARACTERS_AT_EACH_END]}\n{message[-_CHARACTERS_AT_EACH_END:]}"
    return _ENCLOSED.sub("…", message).strip()


def without_its_text(message: str) -> str:
    """Beside a brief order, a long paragraph is the text to work on. Only its end may be an order again."""
    paragraphs = paragraphs_of(instructions_in(message))
    if min(len(paragraphs[0]), len(paragraphs[-1])) > _LONGEST_ORDER:
        return message
    return "\n\n".join(
        "\n".join(["…", *sentences_of(one)[-1:]]) if len(one) > _LONGEST_ORDER else one for one in paragraphs
    )


def sentences_of(text: str) -> list[str]:
    found = [one.strip() for one in _SENTENCE.findall(text) if words(one) and len(one) <= _LONGEST_SENTENCE]
    return found[:SENTENCES_AT_EACH_END] + found[SENTENCES_AT_EACH_END:][-SENTENCES_AT_EACH_END:]


def may_hold_a_text(message: str) -> bool:
    """Two sentences with no mark between an order and its text leave no room for anything pasted."""
    return len(sentences_of(message)) > 2 or bool(regex.search(rf"[:：\n]|{_QUOTATION}", message.strip()))


def own_words_of(text: str) -> str:
    """With each long quotation left out."""
    return regex.sub(
        _QUOTATION, lambda found: '"…"' if len(words(found[0])) > _LONGEST_PHRASE else found[0], text
    )


def request_beside(sentence: str, message: str) -> str:
    """What "repeat the request" means: the lines before that rule, those after it, or the rest of its own."""
    before, _, after = message.partition(sentence)
    below = after.partition("\n\n")[2] or after.partition("\n")[2]
    return next(filter(None, map(str.strip, (before.rpartition("\n")[0], below, before, after))), "")
