"""A script for long texts."""

import re
from itertools import count

from scripted import continues
from scripted_reader import Reader

from deliberate_decoding import ModelError
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts import long_texts as say
from deliberate_decoding.prompts import planning
from deliberate_decoding.prompts.writing import LAST_PARAGRAPH

LONG_REQUEST = "Write 1200 words on tides."
FAREWELL = "And there the matter rests."
POINTS = ("ebb", "flood", "slack", "neap", "surge", "bore", "swell", "wake", "foam")
_BRIEF = re.compile(r"part (\d+) of \d+, in about (\d+) words")
_COMMENT = re.compile(r"<!-- (.*?) -->", re.DOTALL)
_USUAL_WORDS = 100  # of a passage that is told no length


class Novelist(Reader):
    """It plans a step for each number, and writes `pace` times the words that a passage is told.

    Its review calls the steps that hold `covered` so, and says whether the text `has_ended`. It finds that
    its plan `meets_asks` or not, and `fails_at` is a part that it fails at once.
    """

    has_ended = meets_asks = False
    points = POINTS

    def __init__(self, form=say.HEADED, pace=1.0, covered="\0", fails_at=0, steps=None, asks=("Length",)):
        lengths = {f"{words} words": f"about {words} words" for words in (1200, 6000, 10000)}
        super().__init__(lengths, asks=asks)
        self.form, self.pace, self.covered, self.fails_at = form, pace, covered, fails_at
        self.steps, self.parts_written, self.briefs, self._numbers = steps or {}, [], {}, count()

    def __call__(self, request):
        asked = request.messages[-1].content
        if continues(request, say.WHICH_FORM):
            return next(option for option in request.options if option.strip() == self.form)
        if isinstance(request, Choose):
            return self._verdict(asked) or super().__call__(request)
        if "Do not write it yet" in asked:
            return self._plan(
                request.prefix,
                int(re.search(r"(\d+) (?:scenes|paragraphs|sections) ?\w", asked.rpartition("---")[2])[1]),
            )
        if label := next((label for label, hint in say.SHARED if asked.startswith(f"Say {hint}")), None):
            return f" shared {label}\n"
        if asked.startswith(say.POINTS_FOR[:15]):
            points = "\n".join(f"- {point}" for point in self.points)
            return points.removeprefix(request.prefix) if request.prefix else f"Here they are:\n\n{points}"
        if "Steps left" in asked:
            return " Spring floods: a fresh matter\n" if request.prefix else "OK"
        if brief := _BRIEF.search(asked):
            return self._passage(request, *map(int, brief.groups()))
        return self._directed(request) if _COMMENT.search(request.prefix) else super().__call__(request)

    def _verdict(self, asked):
        answers = {
            planning.IS_COVERED: self.covered in asked.rpartition("---")[2],
            planning.DOES_IT_FIT: True,
            planning.HAS_ENDED[-40:]: self.has_ended,
            say.IS_MET[-30:]: self.meets_asks,
        }
        said = ("Yes" if is_so else "No" for question, is_so in answers.items() if question in asked)
        return "2" if asked.startswith(say.WHICH_STEP[:10]) else next(said, None)

    def _plan(self, prefix, parts):
        """A story is led line by line, and any other list only by its first number."""
        steps = [self.steps.get(n, f"H{n}: p{n}oint") for n in range(1, parts + 1)]
        listed = "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1))
        if prefix in ("", "1."):
            return listed.removeprefix(prefix) if prefix else f"**Told in:** shared Told in\n{listed}"
        lead = prefix.rpartition("\n")[2]
        number = re.match(r"\d+", lead)
        return f" {steps[int(number[0]) - 1]}\n" if number else f" shared {lead.rstrip(':')}\n"

    def _directed(self, request):
        """The first comment of a part has its number, which a scene has only in the name given to it here."""
        comments = _COMMENT.findall(request.prefix)
        if comments[-1].startswith(LAST_PARAGRAPH):
            return FAREWELL
        numbers = [found[1] for one in comments if (found := re.match(r"H?(\d+)[.:] ", one))]
        words = re.search(r"\((\d+)(?:\.0)? words\)", comments[-1])
        return self._passage(
            request, int(numbers[-1]) if numbers else 0, int(words[1]) if words else _USUAL_WORDS
        )

    def _passage(self, request, number, words):
        if number and number == self.fails_at:
            self.fails_at = 0
            return ModelError("it broke")
        self.parts_written.append(number)
        self.briefs.setdefault(number, request)
        sentences = [
            f"So part{number} has a{n} and b{n} with c{n} in d{n}."
            for _, n in zip(range(round(self.pace * words / 10)), self._numbers, strict=False)
        ]
        return "\n\n".join(" ".join(sentences[at : at + 3]) for at in range(0, len(sentences), 3))
