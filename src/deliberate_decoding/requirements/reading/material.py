"""Tells a message's own instructions from the material that it gives to work on. In doubt, it is material."""

import re

import regex

from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts.reading import TASKS
from deliberate_decoding.requirements.reading.splitting import QUOTATION, ends_of, sentences_of
from deliberate_decoding.runtime.questions import Questions, shortened
from deliberate_decoding.runtime.works import gather

_TOKENS_FOR_A_TASK = 12
_MOST_SENTENCES_IN_A_PHRASE = 3  # that a rule may quote, such as one to end with
_MOST_WORDS_IN_A_NAME = 3
_SET_APART = "\n\n\ufffc\n\n"  # stands for an enclosed text
_ENCLOSED = regex.compile(
    r"(?s)(`{3,}+|~{3,}+|\"{3}|'{3}).*?(?:\1|\Z)|(?<!<)<(\p{L}[\w-]{0,40}+)[^<>\n]{0,200}+>.*</\2>|(?m:^>[^\n]*)"
)
_LINE_ENDS = regex.compile(r"[ \t\r]*(?:\n|\Z)")
_QUOTED_ALONE = regex.compile(
    rf"(?m)(?<=^|[:.!?] )(?:{QUOTATION})(?:[.!?](?= |\r?$)|(?=[ \r]*$|(?<=[.!?].) ))"
)
_COLON = regex.compile(rf"(?:{QUOTATION})(*SKIP)(*FAIL)|:(?=\s|\Z)")


def unenclosed(text: str) -> str:
    """Without what is fenced, tagged or quoted at length, which is material wherever it stands."""
    ends = ends_of(text)
    rest = _ENCLOSED.sub(lambda found: _SET_APART if _LINE_ENDS.match(ends, found.end()) else "…", ends)
    return _QUOTED_ALONE.sub(lambda found: _SET_APART if _is_a_passage(found[0]) else found[0], rest)


def _is_a_passage(quotation: str) -> bool:
    return len(sentences_of(quotation.rstrip(".!?")[1:-1])) > _MOST_SENTENCES_IN_A_PHRASE


def _quotes_a_text(sentence: str) -> bool:
    return any(len(words(quoted)) > _MOST_WORDS_IN_A_NAME for quoted in re.findall(QUOTATION, sentence))


def instructions_in(ask: Questions, message: Message, has_material: bool | None) -> Work[str]:
    """`has_material` is None unless it is known already."""
    text = unenclosed(message.content)
    if not words(text):
        return ""
    if has_material is False or (not has_material and len(sentences_of(_COLON.sub("\n", text))) < 2):
        return text
    parts = re.split(r"\n\s*\n", _QUOTED_ALONE.sub(_SET_APART, text))
    blocks = [part.strip() for part in parts if part.strip()]
    first, last = blocks[0], blocks[-1]
    is_one_line = "\n" not in first and len(blocks) > 1
    opening = next(iter(sentences_of(first.partition("\n")[0])), "")
    lead = _COLON.split(first if is_one_line else opening)[0]
    # Read whole, a message may draw the model into its material. Its ends, read alone, do not.
    whole, leads, follows = yield from gather(
        _is_on_a_given_text(ask, part)
        for part in (message.content * (not has_material), lead, last * (len(blocks) > 1))
    )
    is_set_off = len(blocks) > 1 or _COLON.search(opening)
    if not (has_material or whole or (is_set_off and (leads or follows))):
        return text
    if message.role == "system":  # an operator writes the instructions, and then adds a document
        return first
    apart = [number for number, block in enumerate(blocks) if block == _SET_APART.strip()]
    # A request stands before its material or after it, and never within.
    inner = range(bool(apart and apart[0]), len(blocks) - 1)
    if apart and set(inner) <= set(apart) and (not apart[0] or not sentences_of(first[len(lead) :])):
        return f"{lead}\n\n{last}"
    if _COLON.search(opening):
        return _COLON.split(opening)[0]
    if follows and len(last) < len(text) / 2:  # a request is shorter than its material
        return opening if leads else last
    if leads and "\n" not in first and _quotes_a_text(opening):  # so the rest of its line is not that text
        return _COLON.split(first)[0]
    return lead if leads else ""


def _is_on_a_given_text(ask: Questions, text: str) -> Work[bool]:
    if not words(text):
        return False
    task = yield from ask.after(TASKS, shortened(text), _TOKENS_FOR_A_TASK, ends=".")
    return bool({"given", "reply"} & set(words(task)))  # a reply is always to something
