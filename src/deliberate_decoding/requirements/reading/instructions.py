"""The part of a message that may set rules, and its sentences."""

import regex

from deliberate_decoding.core.language import SURE_ENDS, words
from deliberate_decoding.core.sentences import ABBREVIATIONS, leads_in, paragraphs_of

_SENTENCES_AT_EACH_END = 10
_LONGEST_SENTENCE, _LONGEST_ORDER = 500, 500  # characters
_LONGEST_PHRASE = 10  # in words
_TAG = r"(?P<tag>\p{L}[\w-]{0,40}+)"
_OPENING = regex.compile(
    rf"(?P<fence>`{{3,}}+|~{{3,}}+|\"{{3}}|'{{3}})|(?<!<)<{_TAG}[^<>\n]{{0,200}}+>|(?m:^>[^\n]*)"
)
_CLOSING_TAG = regex.compile(f"</{_TAG}>")
_ITEM = regex.compile(r"\s*(?:[-*+•–]|\d{1,3}[.)])\s")
_QUOTATION = r'"[^"\n]*"|«[^«»\n]*»|[“„][^“”„\n]*[“”]'
_SENTENCE = regex.compile(
    rf"(?m)(?:{_QUOTATION}|[^\n])+?"
    rf"""(?:(?<!(?<!['’])\b(?:\p{{L}}|{ABBREVIATIONS}))[.!?](?= )"""
    rf"""|(?<=[.!?]["»”])(?= +[^\sa-zа-я])|[{SURE_ENDS}]|$)"""
)


def instructions_in(message: str) -> str:
    """Whatever is fenced, set between tags or quoted with > is material, wherever it stands."""
    # Found beforehand, or each tag that is never closed would cost a search of the whole message.
    closed_at = {found["tag"]: found.end() for found in _CLOSING_TAG.finditer(message)}
    kept, start, at = [], 0, 0
    while found := _OPENING.search(message, at):
        at = end = found.end()
        if fence := found["fence"]:
            closing = message.find(fence, at)
            end = closing + len(fence) if closing >= 0 else len(message)
        elif found["tag"] and (end := closed_at.get(found["tag"], 0)) < at:
            continue
        kept.append(message[start : found.start()])
        start = at = end
    return "…".join([*kept, message[start:]]).strip()


def without_its_text(message: str) -> str:
    """Beside a brief order, a long paragraph is the text to work on. Only its end may be an order again."""
    paragraphs = paragraphs_of(instructions_in(message))
    if min(len(paragraphs[0]), len(paragraphs[-1])) > _LONGEST_ORDER:
        return message
    return "\n\n".join(
        "\n".join(["…", *sentences_of(one)[-1:]]) if len(one) > _LONGEST_ORDER else one for one in paragraphs
    )


def sentences_of(text: str) -> list[str]:
    return [one.strip() for one in _SENTENCE.findall(text) if len(one) <= _LONGEST_SENTENCE and words(one)]


def at_its_ends(sentences: list[str]) -> list[str]:
    """A user's rules stand at the start or the end of a long message. The rest is material."""
    return sentences[:_SENTENCES_AT_EACH_END] + sentences[_SENTENCES_AT_EACH_END:][-_SENTENCES_AT_EACH_END:]


def headings_of(sentence: str, text: str) -> list[str]:
    """For each place where it stands, the line that leads in to its paragraph or list, or else ""."""
    places = regex.finditer(regex.escape(sentence), text)
    return list(dict.fromkeys(_heading_above(text[: place.end()]) for place in places)) or [""]


def _heading_above(text: str) -> str:
    *above, below = text.split("\n")
    is_apart = False
    for line in reversed(above):
        if not line.strip():
            is_apart = True
        elif leads_in(line) and not _ITEM.match(line):
            return "".join(sentences_of(line)[-1:])
        elif is_apart and not (_ITEM.match(line) and _ITEM.match(below)):
            break
        else:
            below, is_apart = line, False
    return ""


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
