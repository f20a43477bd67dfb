"""A plan's text, written in our format and read as models really write it."""

import re
from collections.abc import Sequence

from deliberate_decoding.prompts.planning import CLOSE, OPEN

_THINKING = re.compile(r"(?s)\A.*</think>|<think>.*")
_OPENING = re.compile(r"(?im)^[\s*#]*\[(?:PLAN|ПЛАН)\]\**:?|\[PLAN\]\**:?(?=\s*(?:$|step))")
_CLOSING = re.compile(r"(?im)(?:\[GENERATE\]|\[/PLAN\]|<END>)[\s*]*$|^[\s*#]*\[GENERATE\]")
_CHINESE_NUMBER = r"\s*[\d一二三四五六七八九十]+"
_LABEL = (
    r"(?:step|шаг|этап|пункт|крок|schritt|étape|paso|passo)[ _\\]*\d+"
    rf"|第{_CHINESE_NUMBER}\s*步|步骤{_CHINESE_NUMBER}"
)
_NUMBER = r"\(?\d{1,2}[*_]*(?:[.):](?!\d)|[、．])"
_ITEM = re.compile(
    rf"(?i)(?P<indent>\s*)(?P<bullet>[-*•+–—]\s+)?[#\s]*[*_]*"
    rf"(?:(?P<number>{_NUMBER})[*_\s]*)?(?:(?P<label>{_LABEL})(?!\.?\d)[*_\s]*[:：.)、，–—-]?)?(?P<text>.*)"
)
_RUN_ON_LABEL = re.compile(r"(?i)(?<=[^\s*_#>•+-]) +(?=step_\d+:)")


def format_plan(steps: Sequence[str]) -> str:
    lines = (f"step_{number}: {step}" for number, step in enumerate(steps, 1))
    return "\n".join((OPEN, *lines, CLOSE))


def parse_plan(text: str, *, cut_off: bool = False) -> list[str]:
    """The steps of a plan, or none. With `cut_off`, a last line that never ended is left out."""
    body = _OPENING.split(_THINKING.sub("", text), maxsplit=1)[-1]
    body, *after = _CLOSING.split(body, maxsplit=1)
    lines = _RUN_ON_LABEL.sub("\n", body).splitlines()
    if cut_off and not after and not body.rstrip(" ").endswith(("\n", ".", "。")):
        lines = lines[:-1]
    items = [item for line in lines if line.strip() and (item := _ITEM.match(line.expandtabs(4)))]
    # Labels outrank numbers, and numbers bullets: whatever ranks lower, or is set deeper, is a sub-point.
    mark = next((mark for mark in ("label", "number", "bullet") if any(item[mark] for item in items)), None)
    if mark is None:
        return []
    margin = min(len(item["indent"]) for item in items if item[mark])
    steps: list[str] = []
    for item in items:
        words = item["text"].replace("**", "").strip(" *_\u3000")
        if item[mark] and (mark == "label" or len(item["indent"]) < margin + 2):
            steps.append(words)
        elif steps and not steps[-1]:  # a label on a line of its own
            steps[-1] = words
    distinct = {step.casefold(): step.rstrip(":： ") for step in steps if any(map(str.isalnum, step))}
    return list(distinct.values())


def is_closed(text: str) -> bool:
    return bool(_CLOSING.search(_THINKING.sub("", text)))
