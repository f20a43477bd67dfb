"""How long an answer should be."""

from dataclasses import dataclass

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.numbers import lengths_in
from deliberate_decoding.core.outline import Part
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.rules import Rules

# With no cap, an answer may take this many steps, or as many as the caller's own plan has.
OPEN_ENDED_STEPS = 12
_USUAL_WORDS, _LONG_WORDS = 400, 300


@dataclass(frozen=True)
class Budget:
    limit: int  # tokens that the answer may not pass
    words: int | None = None  # the length that the request asks for
    is_ceiling: bool = False  # it asks only that the answer be no longer

    @property
    def is_long(self) -> bool:
        """Left to itself, a model stops well short of such a length."""
        return (self.words or 0) >= _LONG_WORDS and not self.is_ceiling


def _words_to_aim_at(rules: Rules, language: Language) -> int | None:
    words, sentences = rules.count("words"), rules.count("sentences")
    if not (length := words or sentences):
        return None
    aim = length.bounds.aim * (1 if words else language.tokens_per_sentence / language.tokens_per_word)
    return round(aim) if length.bounds.least or aim < _USUAL_WORDS else None  # a far ceiling is no aim


def size_up(instructions: str, rules: Rules, language: Language, options: Options) -> Budget:
    """Only a rule sets a length to aim at. Any length that is mentioned is given room, which does no harm."""
    steps = options.outline.steps if options.outline else []
    planned = sum(Part.of(step).words for step in steps)
    words = _words_to_aim_at(rules, language) or planned or None
    room = round(
        2 * max(planned, words or max(lengths_in(instructions), default=0)) * language.tokens_per_word
    )
    limit = options.max_tokens or max(max(OPEN_ENDED_STEPS, len(steps)) * options.step_max_tokens, room)
    length = rules.count("words") or rules.count("sentences")
    return Budget(limit, words, is_ceiling=bool(length and not length.bounds.least))
