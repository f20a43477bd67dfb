"""Everything that is settled about one answer before it is written."""

from dataclasses import dataclass, replace

from deliberate_decoding.budget import Budget
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Abilities, Generate, Sampling, Thought
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.unfolding import unfolded


@dataclass(frozen=True)
class Strange:
    """What a request speaks of that its character cannot know."""

    character: str
    words: str
    giveaways: frozenset[str]  # stems of the words that would explain it
    is_shown: bool = False  # to the model that replies, even where it could be hidden


@dataclass(frozen=True)
class Task:
    messages: Messages  # as they are put to the model, with the turn's facts and rules
    request: str  # the last message and its material, without any note of ours
    language: Language
    rules: Rules
    budget: Budget
    options: Options
    abilities: Abilities
    clock: Clock
    asks: tuple[str, ...] = ()  # the plan
    strange: Strange | None = None
    thought: Thought | None = None  # that every draft follows, where the caller has asked for thinking

    @property
    def questions(self) -> Questions:
        return Questions(self.abilities, self.clock)

    @property
    def may_ask(self) -> bool:
        """Whether the model is fit to be asked about the answer, and there is time to."""
        return self.abilities.plans and self.clock.used < 1

    def writing(self, messages: Messages, max_tokens: int, sampling: Sampling, prefix: str = "") -> Generate:
        """A request for text of the answer itself."""
        request = Generate(messages, max_tokens, prefix, sampling, self.rules.constraint, self.thought)
        variables = self.options.chat_template_kwargs or {}
        return unfolded(
            replace(request, template_variables=variables, effort=self.options.effort), self.abilities
        )

    def with_note(self, note: str) -> "Task":
        return replace(self, messages=with_note(self.messages, note))
