"""What code can tell about a sentence before it is released."""

import re

from deliberate_decoding.core.language import script_of, words
from deliberate_decoding.decoding.plan_text import CLOSE, END, OPEN

_OWN_LABEL = re.compile(r"(?im)^([ \t#]*)\**step_\d+\**:\** ?")
_STEP_LABEL = re.compile(r"(?im)^([ \t#]*\**)(?:step|шаг) \d+(?: of \d+)?(?:\** ?[:.—–-]|(?=\**$)) ?")
_ASKS_FOR_STEPS = re.compile(r"(?i)step|шаг|этап|步")
_COMMENT = re.compile(r"(?s)[ \t]*<!--.*?(?:-->\n?|\Z)")
_FRESH_START = re.compile(
    r"(?i)\s*(?:sure|certainly|of course|okay|конечно|хорошо|разумеется)(?:!|[,.] (?:here|let|вот|давай))"
    r"|\s*(?:here is|here's|вот) (?:the )?(?:next|continuation|следующ|продолжение)[^:\n]*:\s*"
)
_CIRCLE = re.compile(r"(.{6,80}?)\1{4}")
_REPEATED_SHARE = 0.6
_FEWEST_WORDS = 5


def without_markers(piece: str, request: str) -> str:
    """Take out our own scaffolding, unless the request is about it."""
    for marker in (OPEN, CLOSE, END):
        if marker not in request:
            piece = re.sub(rf" ?{re.escape(marker)}", "", piece)
    if "step_" not in request:
        piece = _OWN_LABEL.sub(r"\1", piece)
    if not _ASKS_FOR_STEPS.search(request) and _STEP_LABEL.search(piece):
        piece = _STEP_LABEL.sub(r"\1", piece).replace("**** ", "").replace("****", "")
    return piece if "<!--" in request else _COMMENT.sub("", piece)


def without_labels(piece: str, speaker: str, request: str) -> str:
    """A card's examples teach a model to write a script: the user's line, then a name and its own."""
    label, colon, line = piece.partition(": ")
    if colon and len(words(label)) == 1 and line.strip() in request:
        return ""
    return re.sub(rf"(?m)^\**{re.escape(speaker)}\**:\** ?", "", piece)


def without_fresh_start(piece: str) -> str:
    """Take off a line that opens a reply, which is out of place in the middle of one."""
    return piece.lstrip().partition("\n")[2] if _FRESH_START.match(piece) else piece


def repeats(piece: str, answer: str, *, exactly: bool = False) -> bool:
    """Whether the answer has said this already, in the same words or nearly."""
    new, old = words(piece), words(answer)
    if len(new) < _FEWEST_WORDS:
        return bool(new) and answer.count(piece.strip()) >= 2 and len(new) > 1
    if exactly:
        return piece.strip() in answer
    # Parallel sentences that differ in their figures are not repeats.
    if any(word.isdigit() and word not in old for word in new):
        return False
    triples = _triples(new)
    return len(triples & _triples(old)) >= _REPEATED_SHARE * len(triples)


def goes_in_circles(unfinished: str) -> bool:
    """Whether a sentence is stuck on one phrase, even one that is joined by hyphens."""
    return any(len(re.findall(r"\w+", found[1])) > 1 for found in _CIRCLE.finditer(unfinished))


def _triples(sequence: list[str]) -> set[tuple[str, ...]]:
    return set(zip(sequence, sequence[1:], sequence[2:], strict=False))


def changes_script(piece: str, expected: str | None) -> bool:
    return expected is not None and script_of(piece, _FEWEST_WORDS) not in (None, expected)
