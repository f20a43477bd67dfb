"""A scripted model that finds rules in a request."""

from itertools import cycle

from scripted import Author, is_taught, no_rule

from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.requirements.reading.conditions import CONDITIONS, CONTROL
from deliberate_decoding.requirements.reading.material import TASKS

PARTS = (
    " Roots draw water from the deep dark soil all day.",
    " Leaves turn light into sugar for the whole tree.\n\nA second paragraph starts here.",
    " So a tree feeds itself from earth and sky.",
    " Bark guards it all from frost and from hungry deer.",
)


def is_reading(request):
    return request.messages[0].content.startswith(tuple(lesson.text for lesson in lessons.LESSONS))


class Reader(Author):
    """Also names the `tests` of each sentence that holds a key, and says whether an earlier rule `holds`.

    It quotes the `demands` that it has no test for, takes a text with a `pointer` for a task on a given text,
    and turns a sentence that holds a key of `conditions` into that question. It says no to what is `missed`.
    Unless it `discerns`, it answers the control questions like any other.
    Without a `whole` text, it writes the parts in turn.
    """

    def __init__(
        self,
        tests,
        whole=None,
        parts=PARTS,
        holds=True,
        demands=(),
        pointer="\0",
        conditions=None,
        discerns=True,
        **settings,
    ):
        parts = cycle(parts)
        super().__init__(whole or (lambda request: next(parts)), **settings)
        self.tests, self.holds, self.demands, self.pointer = tests, holds, demands, pointer
        self.conditions, self.discerns = conditions or {}, discerns

    def __call__(self, request):
        asked = request.messages[-1].content
        if is_reading(request):
            sentence = request.prefix or asked.rpartition("\n")[2]
            return " " + "; ".join(line for key, line in self.tests.items() if key in sentence) + "\n"
        if is_taught(request, lessons.RULES):
            return self._rules_in(request, asked)
        if is_taught(request, TASKS):
            return " work on the given text." if self.pointer in asked else " write."
        if is_taught(request, CONDITIONS):
            return next((f" if: {said}" for key, said in self.conditions.items() if key in asked), " always")
        if CONTROL in asked and self.discerns:
            return "No" if "Greek" in asked else "Yes"
        if getattr(request, "options", None) == ("A", "B"):
            return "B" if self.holds else "A"
        if asked.startswith(lessons.TO_ENGLISH):
            return "Without any commas."
        if request.prefix.endswith("<<"):
            return "Trees>>\n\nAnd more."
        if request.prefix.endswith("P.S."):
            return " Water them.\nAnd more."
        return super().__call__(request)

    def _rules_in(self, request, text):
        if not any(key in text for key in (*self.tests, *self.demands)):
            return no_rule(request)
        if isinstance(request, Choose):
            return request.options[0]
        quoted = '"; "'.join(demand for demand in self.demands if demand in text)
        return '"' * (not request.prefix.endswith('"')) + quoted + '"'
