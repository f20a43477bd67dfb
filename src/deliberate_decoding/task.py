"""Everything that is settled about one answer before it is written."""

from dataclasses import dataclass, replace
from enum import Enum

from deliberate_decoding.budget import Budget
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Abilities, Generate, Sampling, Thought
from deliberate_decoding.documents.reading import Reading
from deliberate_decoding.options import PRESETS, Options, Preset
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.unfolding import unfolded

_TEMPERATURE = 0.7
_SEED_STRIDE = 1_000_003


class Kind(Enum):
    """What a request is taken for, by its label."""

    PROBLEM = "problem"
    ON_A_TEXT = "edit"
    CODE = "code"
    BRIEF = "brief"
    VERSE = "verse"  # shown a plan for one, a small model remarks on it
    WRITING = "prose"


@dataclass(frozen=True)
class Task:
    messages: Messages  # as they are put to the model, with the turn's facts and rules
    conversation: Messages  # with its material and facts, and without any note of ours
    request: str  # the last message and its material
    language: Language
    rules: Rules
    budget: Budget
    options: Options
    questions: Questions
    kind: Kind | None = None  # None for a request that is left to the model, with no plan or ending of ours
    calculates: bool = False  # the request itself seems to need a calculation
    reading: Reading | None = None  # the documents that the answer is held to
    extracts: bool = False  # its JSON is to be taken from a text
    plan: tuple[str, ...] = ()  # that is shown for a character's reply
    fills_window: bool = False  # it may still fit, without any note of ours
    thought: Thought | None = None  # that every draft follows, where the caller has asked for thinking
    samples: int = 0  # that are written beside the first draft
    # A short answer often has its point last, so it is written again before a rule on its size cuts it.
    cuts: bool = False
    takes_complaints: bool = True  # as a further turn; otherwise the model would reply to them
    is_repair: bool = False

    @property
    def abilities(self) -> Abilities:
        return self.questions.abilities

    @property
    def clock(self) -> Clock:
        return self.questions.clock

    @property
    def preset(self) -> Preset:
        return PRESETS[self.options.effort]

    @property
    def may_ask(self) -> bool:
        """Whether the model is fit to be asked about the answer, and there is time to."""
        return self.abilities.plans and self.clock.used < 1

    @property
    def may_press(self) -> bool:
        """A system prompt may forbid what the user asks for, so under one we never urge the model to it."""
        return self.conversation[0].role != "system"

    @property
    def looks_up(self) -> bool:
        """Its values may all stand in a text, so a program is written only for a draft with new ones."""
        return self.extracts or self.reading is not None or self.kind is Kind.ON_A_TEXT

    @property
    def opens_with_a_calculation(self) -> bool:
        """Its steps are then the first plan. Under a system prompt, they could give away what is refused."""
        return self.calculates and self.may_press and not self.looks_up

    def sampling(self, number: int = 0, *, varied: bool = False) -> Sampling:
        """The caller's own, with a seed for each `number`. A `varied` one is never greedy."""
        own = self.options.sampling
        if varied and not own.temperature:
            own = replace(own, temperature=_TEMPERATURE, seed=own.seed or 0)
        return own if own.seed is None else replace(own, seed=own.seed + _SEED_STRIDE * number)

    def writing(self, messages: Messages, max_tokens: int, sampling: Sampling, prefix: str = "") -> Generate:
        """A request for text of the answer itself."""
        request = Generate(messages, max_tokens, prefix, sampling, self.rules.constraint, self.thought)
        variables = self.options.chat_template_kwargs or {}
        return unfolded(
            replace(request, template_variables=variables, effort=self.options.effort), self.abilities
        )

    def with_note(self, note: str) -> "Task":
        return replace(self, messages=with_note(self.messages, note))

    def sampled(self, number: int) -> "Task":
        sampling = self.sampling(number, varied=True)
        return replace(
            self, options=replace(self.options, temperature=sampling.temperature, seed=sampling.seed)
        )
