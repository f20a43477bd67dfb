"""Notes after a request, and directions in mid-answer."""

from collections.abc import Iterable

TOLD = "You have at most {tokens} tokens, about {words} words. Give a complete answer within that."
TOLD_IN_RUSSIAN = "У тебя не больше {tokens} токенов, это около {words} слов. Уложи в них законченный ответ."
NO_MORE = "Do not go over {} words."
ABOUT = "Answer in about {} words."
IN_LANGUAGE = "Write in {}, unless asked otherwise."
EDITORS_NOTE = (
    "Do every part of the request. Be specific and accurate, fitted to my case, with no preamble or "
    "generalities. Where advice or a verdict is asked for, commit to one."
)
RECALL_LENGTH = "There is room for only about {} words, so each part must be brief. Let me write it."
FACTS = "(Facts for this turn: {})"
OUTLINE = "(Outline: {}.)"
FROM_NOTES = "(Your notes: {}. Now give the answer alone.)"
WRITE_AGAIN = "That does not pass. Answer again, differently, without mentioning this.\n"

CUE_OPEN = "<!--"
GO_ON = "Go on from there, without repeating or announcing anything."
GO_ON_EXACTLY = "Go on from exactly there, without repeating or announcing anything."
COVER = " Cover: {}"
LAST_PARAGRAPH = "Last paragraph, in 2 or 3 short sentences. Bring the text to its end."
ONE_MORE_PARAGRAPH = "One more short paragraph, only on: {}"
MORE_WORDS = "About {} more words, on what has not been said yet"


def cue(direction: str) -> str:
    """A comment within the model's own turn, which the reader never sees."""
    return f"{CUE_OPEN} {direction.replace('-->', '->')} -->\n" if direction else ""


def as_rules(instructions: Iterable[str]) -> str:
    told = [f"- {instruction}" for instruction in instructions if instruction]
    return "\n".join(["Rules for the answer:", *told]) if told else ""


def part(number: int, parts: int, point: str, words: int | None, *, resumed: bool) -> str:
    said = (
        f"More of part {number}, with nothing repeated" if resumed else f"Write only part {number} of {parts}"
    )
    said += ", which ends the text" * (number == parts > 1) + f", in about {words} words" * (
        words is not None
    )
    return said + f": {point}" * bool(point)
