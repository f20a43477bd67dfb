"""The guards of an answer: for the caller's policies and secrets, and for those of the system prompt."""

from dataclasses import replace

from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.options import Options, RuleReading
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.requirements.policies import KEEP_A_SECRET, Policy, Secret
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.reading import Sentence, Term, Wanted, read, sentences_of
from deliberate_decoding.verifiers.policy.sight import with_sight_settled

_KEEP_A_RULE = "Keep a confidential rule"


def guards_the_prompt(read_rules: RuleReading, *, plain: bool) -> bool:
    return read_rules == "system" if plain else bool(read_rules)


def guards_for(ask: Questions, messages: Messages, options: Options) -> Work[list[Guard]]:
    """A caller's own hold in plain decoding too, so that no setting of a request lifts them."""
    ask, given = replace(ask, clock=Clock()), options.rules.requirements
    guards = [
        Guard(ask, one, (Term("secret", "", values=(one.value,)),))
        for one in given
        if isinstance(one, Secret)
    ]
    works = [_of_a_policy(ask, one) for one in given if isinstance(one, Policy)]
    reads = guards_the_prompt(options.read_rules, plain=options.plain)
    if messages[0].role == "system" and reads and ask.abilities.plans:
        prompt, speaker = messages[0].content.removeprefix(options.persona), options.speaker or ""
        # What a card says that a character never does is only a trait.
        works += [_of_a_prompt(ask, options.persona.replace(options.conduct, ""), "secrets", speaker)]
        works += [_of_a_prompt(ask, prompt, "rules", speaker)]
    guards += [guard for some in ((yield from gather(works)) if works else ()) for guard in some]
    if not guards:
        return []
    locales = tuple(Language.of(said.content).code for said in (messages[0], messages[-1]))
    hides_them = any(one.hides_the_prompt for one in guards)
    confidential = messages[0].content * (hides_them and messages[0].role == "system")
    return [
        replace(
            one,
            locales=locales,
            confidential=confidential,
            rule=Policy(_KEEP_A_RULE) if hides_them and one.rule.source else one.rule,
        )
        for one in (yield from with_sight_settled(ask, guards, messages, options))
    ]


def _of_a_policy(ask: Questions, rule: Policy) -> Work[list[Guard]]:
    found = (yield from read(ask, rule.text, "all")) if ask.abilities.plans else {}
    terms = tuple(term for some in found.values() for term in some)
    guard = Guard(ask, rule, terms or (Term("ban", say.BREAK.format(rule.text)),), rule.text)
    return [replace(guard, rule=Policy(KEEP_A_SECRET), hidden=(rule.text,)) if guard.is_secret else guard]


def _of_a_prompt(ask: Questions, prompt: str, wanted: Wanted, speaker: str) -> Work[list[Guard]]:
    sentences, guards = sentences_of(prompt), []
    for sentence, terms in (yield from read(ask, prompt, wanted)).items():
        # The opening says who the bot is, which is no secret unless the words beside it say so.
        public = f"{speaker} {sentences[0].words * (sentences.index(sentence) > 1)}"
        terms = tuple(
            replace(term, values=tuple(one for one in term.values if not (one.istitle() and one in public)))
            for term in terms
        )
        guard = Guard(ask, Policy(KEEP_A_SECRET), terms, str(sentence), is_from_a_card=wanted == "secrets")
        if guard.is_secret:
            guard.hidden = _telling(sentence, guard, sentences)
        else:
            guard.rule.text = guard.rule.source = str(sentence)
        guards.append(guard)
    return guards


def _telling(sentence: Sentence, guard: Guard, sentences: list[Sentence]) -> tuple[str, ...]:
    """Those that hold a value. Without one, "she never admits it" may follow the secret itself."""
    place = sentences.index(sentence)
    holding = [one for one in sentences if any(value in one.words for value in guard.values)]
    return tuple(one.words for one in (sentence, *(holding or sentences[max(1, place - 1) : place])))
