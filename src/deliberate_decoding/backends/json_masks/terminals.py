"""The terminals of one Lark grammar."""

import re
from collections.abc import Iterable

from llguidance import LLMatcher

from deliberate_decoding.backends.matchers import GENEROUS, byte_vocabulary
from deliberate_decoding.core.errors import InvalidInputError

_NAME = re.compile(r"\bT[0-9]+\b")


class Terminals:
    """Each expression is named once, so that a grammar grows only by what is new."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._expressions: dict[str, str] = {}
        self._possible: dict[str, bool] = {}

    def name(self, expression: str) -> str:
        if expression in self._expressions:
            return expression
        name = self._names.setdefault(expression, f"T{len(self._names)}")
        self._expressions[name] = expression
        return name

    def pattern(self, pattern: str) -> str:
        return self.name(f"/{pattern}/")

    def any_of(self, expressions: Iterable[str]) -> str:
        return self.name(" | ".join(expressions) or r"/[^\x00-\U0010ffff]/")

    def all_of(self, expressions: Iterable[str]) -> str:
        return self.name(" & ".join(expressions))

    def is_possible(self, name: str) -> bool:
        """A way that no text can finish must be left out, or a model would be led into it."""
        if name not in self._possible:
            grammar = LLMatcher.grammar_from_lark(self.grammar(f"start: {name}"))
            matcher = LLMatcher(byte_vocabulary(), grammar, log_level=0, limits=GENEROUS)
            self._possible[name] = any(matcher.compute_logit_bias()[:256])
            if matcher.is_error() and "NoExtension" not in matcher.get_error():
                del self._possible[name]
                raise InvalidInputError("the schema cannot be used: it is too costly")
        return self._possible[name]

    def grammar(self, rules: str) -> str:
        """The rules, with the terminals that they use."""
        used = list(dict.fromkeys(_NAME.findall(rules)))
        seen = set(used)
        for name in used:
            fresh = [
                other for other in dict.fromkeys(_NAME.findall(self._expressions[name])) if other not in seen
            ]
            seen.update(fresh)
            used += fresh
        return "\n".join([rules, *(f"{name}: {self._expressions[name]}" for name in used)])
