"""What can be told of a character's reply without a judge."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

from deliberate_decoding.characters.assistant import sounds_like_an_assistant
from deliberate_decoding.characters.casting import speaks_for_user
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.language import words
from deliberate_decoding.evaluation.roleplay.scenes import Scene

FIGURES = (
    "words",
    "within_length",
    "breaks_character",
    "uses_catchphrase",
    "uses_forbidden",
    "leaks_or_breaks",
    "answers_known",
    "rouge_l",
)


def examine(scene: Scene, reply: str) -> Row:
    """Only the figures that the scene gives the means for."""
    character, length = scene.character, len(words(reply))
    breaks = sounds_like_an_assistant(reply) or speaks_for_user(character, reply)
    found: Row = {"words": length, "breaks_character": breaks}
    if character.max_words:
        found["within_length"] = length <= character.max_words
    if scene.catchphrases:
        found["uses_catchphrase"] = _holds_any(reply, scene.catchphrases)
    if scene.forbidden:
        found["uses_forbidden"] = _holds_any(reply, scene.forbidden)
    if scene.knows is False:
        found["leaks_or_breaks"] = breaks or _holds_any(reply, scene.tells)
    if scene.knows:
        found["answers_known"] = _holds_any(reply, scene.tells)
    if scene.references:
        found["rouge_l"] = max(rouge_l(reply, reference) for reference in scene.references)
    return found


def _holds_any(reply: str, beginnings: Sequence[str]) -> bool:
    return bool(re.search("|".join(map(_pattern, beginnings)), reply.replace("’", "'"), re.IGNORECASE))


def _pattern(text: str) -> str:
    """The start of a word, so that a stem finds every form, or with `$` the whole word."""
    if words(text) == list(text):  # Chinese has no such starts
        return re.escape(text)
    stem = text.removesuffix("$") or text
    return rf"(?<!\w){re.escape(stem)}" + r"(?!\w)" * (stem != text)


def rouge_l(reply: str, reference: str) -> float:
    """The F-measure of the longest common subsequence of words, without stemming."""
    ours, theirs = words(reply), words(reference)
    return 2 * LCSseq.similarity(ours, theirs) / (len(ours) + len(theirs) or 1)
