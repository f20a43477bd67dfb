"""A model that says what a test tells it to, behind the real scheduler."""

import re

from deliberate_decoding import DeliberateDecoder, DeliberateError
from deliberate_decoding.core.requests import Abilities, Choose, Chunk, Odds
from deliberate_decoding.core.results import Usage
from deliberate_decoding.decoding import kind_wording, wording
from deliberate_decoding.decoding.plan_text import CLOSE, END, OPEN, format_plan, parse_plan

LOCAL = Abilities(continues=True, scores=True)
CONTINUING_SERVER = Abilities(continues=True)
PLAIN_SERVER = Abilities()


def tokens(text):
    return re.findall(r"\s*\S+|\s+", text)


class ScriptedBackend:
    """`script(request)` gives the text for a Generate, and an option or shares for a Choose.

    A token is a word, and each step gives one for every open request.
    """

    def __init__(self, script, abilities=LOCAL):
        self.script = script
        self.abilities = abilities
        self.requests = []
        self.open = {}
        self.most_open = 0

    def start(self, key, request):
        self.requests.append(request)
        self.open[key] = self._replies(request, self.script(request))
        self.most_open = max(self.most_open, len(self.open))

    def cancel(self, key):
        self.open.pop(key, None)

    def step(self):
        return [(key, next(replies)) for key, replies in self.open.items()]

    def _replies(self, request, said):
        prompt = Usage(prompt_tokens=sum(len(tokens(message.content)) for message in request.messages))
        if isinstance(said, DeliberateError):
            yield said
        elif isinstance(request, Choose):
            shares = said if isinstance(said, dict) else {said: 1.0}
            yield Odds({option: shares.get(option, 0.0) for option in request.options}, prompt)
        else:
            yield Chunk(usage=prompt)
            words = tokens(said)
            for word in words[: request.max_tokens]:
                yield Chunk(word, Usage(completion_tokens=1))
            yield Chunk(finish="length" if len(words) >= request.max_tokens else "stop")


def scripted_decoder(script, abilities=LOCAL, **options):
    return DeliberateDecoder.from_backend(ScriptedBackend(script, abilities), **options)


def in_character(script, strange=()):
    """Leaves the replies to `script`, and calls a line an anachronism if it holds a `strange` word."""

    def label(request):
        line = request.prefix or request.messages[-1].content.rpartition("\n")[2]
        return request.options[not any(word in line for word in strange)]

    return lambda request: (label if isinstance(request, Choose) else script)(request)


def generations(backend):
    return [request for request in backend.requests if not isinstance(request, Choose)]


class Author:
    """A script that plans the keys of `texts`, and writes each one's text when it is asked for.

    `plan` replaces the plan's text, and `whole` is what it writes when it is not led.
    `reviews` are its replies to reviews in turn. `flaws` maps a point to "covered" or "off".
    """

    def __init__(
        self, texts, *, plan=None, reviews=(), kind="E", whole="A plain answer.", flaws=None, essay=True
    ):
        self.texts = texts
        self.plan = format_plan(list(texts)) if plan is None else plan
        self.reviews = list(reviews)
        self.kind = kind
        self.essay = essay
        self.whole = whole
        self.flaws = flaws or {}

    def __call__(self, request):
        asked = request.messages[-1].content
        if isinstance(request, Choose):
            return self._choose(asked, request)
        if "Do not answer yet" in asked:
            return self._next_point(request.prefix) if request.prefix else self.plan
        if "Steps left in the plan" in asked:
            return self.reviews.pop(0) if self.reviews else "OK"
        cue, _, written = request.prefix.rpartition(wording.CUE_OPEN)[2].rpartition("-->\n")
        direction = cue or ("" if request.prefix else asked.partition("announcing anything.")[2])
        text = next((t for point, t in self.texts.items() if point.lower() in direction.lower()), self.whole)
        return text.removeprefix(written)

    def _next_point(self, prefix):
        points = parse_plan(self.plan)[prefix.count("step_") - 1 :]
        return f" {points[0]}\n" if points else ""

    def _choose(self, asked, request):
        if kind_wording.WHICH_KIND in asked:
            return "E" if kind_wording.CONTROL_REQUEST in asked else self.kind
        if asked == kind_wording.IS_AN_ESSAY:
            return request.options[not (self.essay or kind_wording.CONTROL_REQUEST in request.prefix)]
        if request.options == ("step", CLOSE):
            return "step" if self._next_point(request.prefix + "step_") else CLOSE
        if request.options == (OPEN, END):
            return END if self.reviews[:1] == [END] else OPEN
        questions = {"covered": wording.is_covered, "off": wording.does_it_fit}
        flawed = any(asked == questions[flaw](point) for point, flaw in self.flaws.items())
        return "A" if flawed == asked.startswith("Where does") else "C"
