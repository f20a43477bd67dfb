"""A plan as a caller reads and edits it, and what each of its steps says of its part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text

MOST_STEPS, MOST_CHARACTERS = 200, 100_000
_NUMBER = re.compile(r"(?i)\s*(?:step[ _]*)?\d{1,3}[.):](?!\d)")
_BULLET = re.compile(r"\s*[-*•] ")
_SIZE = re.compile(r"(?i)\( *(?:about |~)?(\d[\d, ]{0,6}) ?words *\)\W*\Z")
_HEADING = re.compile(r"(?s)#+ +([^:：]+)[:：]?(.*)")


@dataclass(frozen=True)
class Outline:
    """The `notes` hold what all parts share, such as the voice and the names. `str` gives it as text."""

    steps: list[str]
    notes: str = ""

    @classmethod
    def of(cls, plan: "Outline | str | Sequence[str]") -> "Outline":
        """A checked copy."""
        if isinstance(plan, str):
            plan = _read(plan)
        steps, notes = (plan.steps, plan.notes) if isinstance(plan, Outline) else (plan, "")
        is_list = isinstance(steps, Sequence) and not isinstance(steps, str)
        if not (is_list and is_text(notes) and all(is_text(step) and step.strip() for step in steps)):
            raise InvalidInputError("a plan is a list of steps, each of them some text")
        if len(steps) > MOST_STEPS or sum(map(len, (notes, *steps))) > MOST_CHARACTERS:
            raise InvalidInputError(f"a plan has at most {MOST_STEPS} steps and {MOST_CHARACTERS} characters")
        return cls(list(steps), notes)

    def __str__(self) -> str:
        numbered = (f"{number}. {' '.join(step.split())}" for number, step in enumerate(self.steps, 1))
        return "\n".join(filter(None, (self.notes, *numbered)))


def _read(text: str) -> Outline:
    """Notes stand above the first numbered step. With no numbers or bullets, each line is a step."""
    lines = [line.rstrip() for line in text.lstrip("\ufeff").splitlines() if line.strip()]
    mark = next((mark for mark in (_NUMBER, _BULLET) if any(map(mark.match, lines))), None)
    if not mark:
        return Outline([line.strip() for line in lines])
    notes, steps = list[str](), list[str]()
    for line in lines:
        if found := mark.match(line):
            steps.append(line[found.end() :].strip())
        elif steps:
            steps[-1] = f"{steps[-1]} {line.strip()}".strip()
        else:
            notes.append(line.strip())
    return Outline(list(filter(None, steps)), "\n".join(notes))


@dataclass(frozen=True)
class Part:
    """A step such as `# Costs: what a heat pump costs to run (200 words)`."""

    content: str
    heading: str = ""
    words: int = 0

    @classmethod
    def of(cls, step: str) -> "Part":
        size = _SIZE.search(step)
        text, words = (step[: size.start()], int(re.sub(r"\D", "", size[1]))) if size else (step, 0)
        headed = _HEADING.fullmatch(text.strip())
        heading, content = headed.groups() if headed else ("", text)
        return cls(content.strip(), " ".join(heading.split()), words)

    @property
    def gist(self) -> str:
        return ": ".join(filter(None, (self.heading, self.content)))

    @property
    def points(self) -> list[str]:
        return list(filter(None, map(str.strip, self.content.split(";"))))

    @property
    def label(self) -> str:
        """What other parts are told of it."""
        return self.heading or self.content.partition(";")[0]

    def __str__(self) -> str:
        return "# " * bool(self.heading) + self.gist + f" ({self.words} words)" * bool(self.words)


def sized(parts: Sequence[Part], words: float) -> list[Part]:
    """Those without a length share what the others leave of `words`, and get a tenth of it at least."""
    unsized = sum(not part.words for part in parts)
    left = max(words - sum(part.words for part in parts), words / 10)
    return [replace(part, words=part.words or max(10, 5 * round(left / unsized / 5))) for part in parts]
