"""A model that says what a test tells it to, behind the real scheduler.

It knows a request by its shape, and by no wording of ours.
"""

import re

from deliberate_decoding import DeliberateDecoder, DeliberateError
from deliberate_decoding.core.requests import Abilities, Choose, Chunk, Odds
from deliberate_decoding.core.results import Usage
from deliberate_decoding.deliberation.plan_text import format_plan
from deliberate_decoding.prompts.calculation import NEEDS_CALCULATION
from deliberate_decoding.prompts.characters import BREVITY, STRANGE
from deliberate_decoding.prompts.checking import DECLINES
from deliberate_decoding.prompts.extraction import IS_COPIED
from deliberate_decoding.prompts.planning import IS_COVERED, OPEN, WHICH_KIND
from deliberate_decoding.prompts.policy import SORTING
from deliberate_decoding.prompts.reading import CHECKS, CONDITION, NONE, TASKS
from deliberate_decoding.prompts.teaching import ARROW
from deliberate_decoding.prompts.tools import IS_GIVEN, NEEDS_THE_TOOL
from deliberate_decoding.runtime.questions import YES_OR_NO
from deliberate_decoding.task import Kind

LOCAL = Abilities(continues=True, scores=True)
CONTINUING_SERVER = Abilities(continues=True)
PLAIN_SERVER = Abilities()
KNACKS = {
    NEEDS_CALCULATION: "calculates",
    DECLINES: "declines",
    IS_COPIED: "extracts",
    NEEDS_THE_TOOL: "only_talks",
}
_LEADING_COMMENT = re.compile(r"\A<!-- .* -->\n")


def tokens(text):
    return re.findall(r"\s*\S+|\s+", text)


class ScriptedBackend:
    """`script(request)` gives the text for a Generate, and an option or shares for a Choose.

    A token is a word, and each step gives one for every open request. Unless the script names `tests`, as a
    `Reader` does, it finds no rule in any message, and that question is not recorded. Neither are those
    that its `KNACKS` answer from a line, if it has them, nor those on arguments unless it has `verdicts`.
    """

    def __init__(self, script, abilities=LOCAL):
        self.script = script
        self.abilities = abilities
        self.requests = []
        self.open = {}
        self.most_open = 0

    def start(self, key, request):
        if is_taught(request, CHECKS) and not hasattr(self.script, "tests"):
            self.open[key] = self._replies(
                request, request.options[0] if isinstance(request, Choose) else NONE
            )
            return
        if is_taught(request, IS_GIVEN) and not hasattr(self.script, "verdicts"):
            self.open[key] = self._replies(request, "")
            return
        if (
            request.messages
            and request.messages[0].content.startswith(SORTING)
            and not hasattr(self.script, "terms")
        ):
            self.open[key] = self._replies(request, request.options[hasattr(self.script, "tests")])
            return
        for examples, knack in KNACKS.items():
            if request.messages and request.messages[0].content.startswith(examples):
                line = request.prefix or request.messages[-1].content.rpartition("\n")[2]
                is_so = getattr(self.script, knack, lambda line: False)(line)
                self.open[key] = self._replies(request, request.options[not is_so])
                return
        self.requests.append(request)
        self.open[key] = self._replies(request, self.script(request))
        self.most_open = max(self.most_open, len(self.open))

    def cancel(self, key):
        self.open.pop(key, None)

    def step(self):
        return [(key, reply) for key, replies in self.open.items() if (reply := next(replies, None))]

    def _replies(self, request, said):
        prompt = Usage(prompt_tokens=sum(len(tokens(message.content)) for message in request.messages))
        if isinstance(said, DeliberateError):
            yield said
        elif isinstance(request, Choose):
            shares = said if isinstance(said, dict) else {said: 1.0}
            named = shares.keys() & set(request.options)
            yield Odds({option: shares.get(option, 0.0) for option in request.options if named}, prompt)
        else:
            yield Chunk(usage=prompt)
            words = tokens(said)
            for word in words[: request.max_tokens]:
                yield Chunk(word, Usage(completion_tokens=1))
            yield Chunk(finish="length" if len(words) >= request.max_tokens else "stop")


def is_taught(request, dialogue):
    return bool(request.messages) and request.messages[0].content.startswith(dialogue.job)


def continues(request, examples):
    return bool(request.messages) and request.messages[0].content.startswith(examples)


def scripted_decoder(script, abilities=LOCAL, **options):
    return DeliberateDecoder.from_backend(ScriptedBackend(script, abilities), **options)


def in_character(script, strange=(), meaning="", brevity="unknown"):
    """Leaves the replies to `script`, and calls a line an anachronism if it holds a `strange` word."""

    def reply(request):
        if isinstance(request, Choose):
            line = request.prefix or request.messages[-1].content.rpartition("\n")[2]
            return request.options[not any(word in line for word in strange)]
        if is_taught(request, STRANGE):
            return meaning
        return brevity if is_taught(request, BREVITY) else script(request)

    return reply


def generations(backend):
    return [request for request in backend.requests if not isinstance(request, Choose)]


def continues_examples(request):
    return (request.prefix or request.messages[-1].content).endswith(ARROW)


def is_planning(request):
    if isinstance(request, Choose):
        return False
    return continues_examples(request) or OPEN in request.messages[-1].content


def is_aside(request):
    return any(is_taught(request, dialogue) for dialogue in (CHECKS, TASKS, CONDITION, BREVITY, STRANGE))


def drafts(backend):
    """The requests whose replies could become the answer."""
    return [request for request in generations(backend) if not (is_planning(request) or is_aside(request))]


def goes_on(request):
    """Whether it asks for more of an answer that has begun."""
    begun = _LEADING_COMMENT.sub("", request.prefix)
    return bool(begun) or any(message.role == "assistant" for message in request.messages)


class Author:
    """A script that plans `asks` and writes `text`. Asked to go on from an answer, it writes `more` in turn.

    Either text may be a function of the request. It finds every ask answered, but for those in `missed`,
    until it has gone on with a text that `covers` them.
    """

    def __init__(self, text, asks=("Light", "Colour"), *, more=(), kind=Kind.WRITING, missed=(), covers="\0"):
        self.text, self.asks, self.more, self.kind, self.missed = text, asks, iter(more), kind, missed
        self.covers = covers

    def __call__(self, request):
        if isinstance(request, Choose):
            return self._choose(request)
        if is_aside(request):
            return "unknown"
        if continues_examples(request):
            return f" {'; '.join(self.asks)}\nA further example"
        if is_planning(request):
            return format_plan(self.asks).removeprefix(request.prefix) if self.asks else ""
        said = next(self.more, self.text) if goes_on(request) else self.text
        return said(request) if callable(said) else said

    def _choose(self, request):
        if continues(request, WHICH_KIND):
            return next(option for option in request.options if option.strip() == self.kind.value)
        if IS_COVERED in request.messages[-1].content:
            return "No"
        if request.options == YES_OR_NO:
            is_covered = any(self.covers in said.content for said in request.messages)
            return YES_OR_NO[
                not is_covered and any(ask in request.messages[-1].content for ask in self.missed)
            ]
        return dict.fromkeys(request.options, 1 / len(request.options))
