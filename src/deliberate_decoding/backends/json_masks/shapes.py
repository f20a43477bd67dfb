"""The shapes that a value may take, and the Lark rules for each. Values are named by their rules."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import reduce

from deliberate_decoding.backends.json_masks.strings import Strings

# In a marked grammar, which no model writes under, these may stand before a listed key that is missing.
NEEDED, OPTIONAL = b"\x01", b"\x02"
# White space is bounded, or a model could spend its whole budget on it.
PUNCTUATION = r"""
SPACE: /[ \t]{0,20}(?:(?:\r?\n){1,2}[ \t]{0,100})?/
GAP: SPACE & /\s+/
OPEN_OBJECT: "{" SPACE
CLOSE_OBJECT: SPACE "}"
OPEN_ARRAY: "[" SPACE
CLOSE_ARRAY: SPACE "]"
COMMA: SPACE "," SPACE
COLON: SPACE ":" SPACE
NEEDED: /\x01/
OPTIONAL: /\x02/
"""
# A rule's parameter has 64 bits. Two counters take 16 each if they are used, and each other bit notes a key.
_BITS, _COUNTER = 64, 16


@dataclass(frozen=True)
class Array:
    first: tuple[str, ...]
    rest: str
    least: int
    most: int | None

    @property
    def needs(self) -> set[str]:
        return {*self.first[: self.least], *[self.rest] * (self.least > len(self.first))}

    def rules(self, name: str, possible: Set[str]) -> Iterator[str]:
        items = (*self.first, self.rest)[: self.most]
        count = next((at for at, item in enumerate(items) if item not in possible), len(items))
        ways = [f"{items[0]} {name}_1"] if count else []
        yield f"{name}: OPEN_ARRAY ({' | '.join(ways + ['CLOSE_ARRAY'] * (self.least == 0))})"
        for written in range(1, count + 1):
            ways = [f"COMMA {items[written]} {name}_{written + 1}"] if written < count else []
            if written > len(self.first) and written != self.most:
                most = "" if self.most is None else self.most - written
                ways = [f"(COMMA {self.rest}){{{max(self.least - written, 0)},{most}}} CLOSE_ARRAY"]
            elif written >= self.least:
                ways.append("CLOSE_ARRAY")
            yield f"{name}_{written}: {' | '.join(ways)}"


@dataclass(frozen=True)
class Object:
    """Its keys come in any order. `least` and `most` count the `others`, which are known by terminals."""

    required: dict[str, str]
    optional: dict[str, str]
    others: dict[str, str]
    least: int
    most: int | None

    @property
    def needs(self) -> set[str]:
        return {*self.required.values()}

    def rules(self, name: str, possible: Set[str], strings: Strings, marked: bool) -> Iterator[str]:
        """The parameter notes which keys were written. Required keys that it has no room for are counted."""

        def members(keys: list[str]) -> str:
            by_value = defaultdict(list)
            for key in keys:
                by_value[self.required.get(key) or self.optional[key]].append(key)
            return " | ".join(
                f"{strings.quoted(strings.one_of(alike))} COLON {value}" for value, alike in by_value.items()
            )

        others = [f"{key} COLON {value}" for key, value in self.others.items() if value in possible]
        counts_others = bool(others) and bool(self.least or self.most is not None)
        top = _BITS - _COUNTER * counts_others
        room = top - _COUNTER * (len(self.required) > top)
        keys = [*self.required, *(key for key, value in self.optional.items() if value in possible)]
        steps = [
            _Step(
                members([key]),
                f"set_bit({bit})",
                f"bit_clear({bit})",
                "NEEDED" if key in self.required else "OPTIONAL",
            )
            for bit, key in enumerate(keys[:room])
        ]
        ends = [f"is_ones([0:{min(len(self.required), room)}])"] if self.required else []
        if counted := keys[room : len(self.required)]:
            steps.append(
                _Step(
                    members(counted), f"incr([{room}:{top}])", f"lt([{room}:{top}], {len(counted)})", "NEEDED"
                )
            )
            ends.append(f"ge([{room}:{top}], {len(counted)})")
        free = [members(unnoted)] if (unnoted := keys[room + len(counted) :]) else []
        if counts_others:
            counter, full = f"[{top}:{_BITS}]", 2**_COUNTER - 1
            has_room = "true" if self.most is None or self.most > full else f"lt({counter}, {self.most})"
            steps.append(_Step(" | ".join(others), f"incr({counter})", has_room))
            ends += [f"ge({counter}, {min(self.least, full)})"] * bool(self.least)
        else:
            free += others
        yield from _in_any_order(name, steps, " | ".join(free), ends, marked)


@dataclass(frozen=True)
class _Step:
    """Members that change an object's parameter."""

    members: str
    change: str
    condition: str
    mark: str | None = None


def _in_any_order(name: str, steps: list[_Step], free: str, ends: list[str], marked: bool) -> Iterator[str]:
    """The object may close once all the `ends` hold. Its `free` members may come any number of times."""
    if free:
        yield f"{name}_free: {free}"
    more_free = f"(COMMA {name}_free)* " if free else ""
    if not steps:
        yield f"{name}: OPEN_OBJECT {f'({name}_free {more_free})? ' if free else ''}CLOSE_OBJECT"
        return
    for number, step in enumerate(steps):
        mark = f"{step.mark}? " if marked and step.mark else ""
        yield f"{name}_{number}: {mark}({step.members}) {more_free}"
    ways = [f"{name}_{at} {name}_after::{step.change} %if {step.condition}" for at, step in enumerate(steps)]
    yield f"{name}_member::_: " + "\n  | ".join(ways)
    whole = reduce("and({}, {})".format, ends) if ends else "true"
    # A comma must have a member to follow it.
    has_room = _any_of([step.condition for step in steps])
    yield f"{name}_after::_: COMMA {name}_member::_ %if {has_room}\n  | CLOSE_OBJECT %if {whole}"
    starts = [f"{name}_member::0", *[f"{name}_free {more_free}{name}_after::0"] * bool(free)]
    starts += ["CLOSE_OBJECT"] * (not ends)
    yield f"{name}: " + " | ".join(f"OPEN_OBJECT {start}" for start in starts)


def _any_of(conditions: list[str]) -> str:
    half = len(conditions) // 2
    return f"or({_any_of(conditions[:half])}, {_any_of(conditions[half:])})" if half else conditions[0]
