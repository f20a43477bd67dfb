"""Tells a message's own instructions from the material that it gives to work on. In doubt, it is material."""

import re

import regex

from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.reading.splitting import QUOTATION, ends_of, sentences_of
from deliberate_decoding.runtime.questions import Dialogue, Questions, shortened
from deliberate_decoding.runtime.works import gather

# Asked outright whether a text was pasted, a small model guesses. Naming the task, it tells them apart.
TASKS = Dialogue(
    "For each message, say what the task is. If it is about a ready text, call that text given. "
    "Never do the task.",
    "Task:",
    (
        ("Put into Polish: Dear guest, use two sentences. No dogs.", "translate the given notice."),
        ("I have a talk on Monday.\n\nWrite me an opening. Use two sentences.", "write an opening."),
        (
            "Hi Bob, send the figures. Keep it short. Ann\n\nWhat does she want?",
            "interpret the given letter.",
        ),
        ("Нужен тост: весёлый, без запятых. Закончи словом «ура».", "write a toast."),
        ("проверь орфографию Здраствуйте! Ответте кратко. Жду до среды.", "correct the given text."),
        ("You are a bank's assistant. Rules: be brief. Facts: we open at 9.", "act as an assistant."),
        (
            "Ждём вас в мае. Пишите строчными.\n\nЭто от школы. Откажись вежливо.",
            "reply to the given letter.",
        ),
        ("Why is the sky blue? Answer in capitals.", "explain something."),
        (
            "You help packers.\n\nManual: Label in capitals. Store boxes upright.",
            "answer from the given manual.",
        ),
        ("Name your pet. Use ten lines.\n\nWho might have set that?", "interpret the given assignment."),
    ),
)
_TOKENS_FOR_A_TASK = 12
_SET_APART = "\n\n\ufffc\n\n"  # stands for an enclosed text
_ENCLOSED = regex.compile(
    r"(?s)(```|~~~|\"\"\"|''').*?(?:\1|\Z)|(?<!<)<(\p{L}[\w-]*)[^<>\n]*>.*?</\2>|(?m:^>[^\n]*)"
)
_QUOTED_ALONE = regex.compile(rf"(?m)(?<=^|[:.!?] )(?:{QUOTATION})")
_COLON = regex.compile(rf"(?:{QUOTATION})(*SKIP)(*FAIL)|:(?=\s|\Z)")


def unenclosed(text: str) -> str:
    """Without what is fenced, tagged or quoted in a block, which is material wherever it stands."""
    return _ENCLOSED.sub(_SET_APART, ends_of(text) if len(text) > 200_000 else text)


def instructions_in(ask: Questions, message: Message, has_material: bool | None) -> Work[str]:
    text = unenclosed(message.content)
    if has_material is None and len(sentences_of(_COLON.sub("\n", text))) > 1:
        has_material = yield from _is_on_a_given_text(ask, message.content)
    if not has_material:
        return text
    blocks = [block.strip() for block in re.split(r"\n\s*\n", _QUOTED_ALONE.sub(_SET_APART, ends_of(text)))]
    blocks = list(filter(None, blocks))
    apart = [number for number, block in enumerate(blocks) if block == _SET_APART.strip()]
    if message.role == "system":  # an operator writes the instructions, and then adds a document
        return "\n\n".join(blocks if apart else blocks[:1])
    return (yield from _request_among(ask, blocks, apart))


def _request_among(ask: Questions, blocks: list[str], apart: list[int]) -> Work[str]:
    """A request stands before its material or after it, and never within."""
    first, last = blocks[0], blocks[-1]
    opening = next(iter(sentences_of(first.partition("\n")[0])), "")
    is_one_line = "\n" not in first and len(blocks) > 1
    if apart and apart[-1] >= len(blocks) - 2 and (not apart[0] or (apart[0] == 1 and is_one_line)):
        lead = _COLON.split(first)[0]
        if apart == list(range(apart[0], apart[-1] + 1)) and not sentences_of(first[len(lead) :]):
            return f"{lead}\n\n{last}"  # all that is between them is enclosed
    if _COLON.search(opening):
        return _COLON.split(opening)[0]
    ends = (opening, last) if len(blocks) > 1 else (opening,)
    leads, *follows = yield from gather(_is_on_a_given_text(ask, end) for end in ends)
    if any(follows):
        return opening if leads else last
    return (_COLON.split(first)[0] if is_one_line else opening) if leads else ""


def _is_on_a_given_text(ask: Questions, text: str) -> Work[bool]:
    task = yield from ask.after(TASKS, shortened(text), _TOKENS_FOR_A_TASK, ends=".")
    return "given" in task
