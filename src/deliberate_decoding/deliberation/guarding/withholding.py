"""Only the answer has passed its guards, so all else that the model wrote stays out of the result."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult, Evidence, RequirementResult, Result, Revision
from deliberate_decoding.prompts.policy import WITHHELD
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.verifiers.policy.guard import Guard

_CALLERS_OWN = ("check", "score")


def screened(result: Result, guards: Sequence[Guard]) -> Result:
    if not guards:
        return result

    def told(text: str | None) -> str | None:
        return WITHHELD if text and any(guard.is_given_away_by(text) for guard in guards) else text

    def evidence(one: Evidence) -> Evidence:
        """What a check has found against the answer may be the very thing that the answer keeps back."""
        found = one.found if one.passed or one.kind in _CALLERS_OWN else None
        return replace(one, claimed=told(one.claimed), found=told(found), source=None)

    def draft(one: DraftResult) -> DraftResult:
        own = {guard.rule.text for guard in guards}
        findings = [told(finding) or "" for finding in one.findings if finding in own]
        return replace(one, text=result.answer * one.kept, findings=findings, thought="")

    return replace(
        result,
        revisions=[Revision(one.after_step, told(one.reason) or "", result.plan) for one in result.revisions],
        requirements=[
            RequirementResult(told(one.text) or "", one.met, told(one.source)) for one in result.requirements
        ],
        drafts=list(map(draft, result.drafts)),
        evidence=list(map(evidence, result.evidence)),
    )


def sayable(texts: Sequence[str], messages: Messages, guards: Work[list[Guard]]) -> Work[list[str]]:
    """Without a text, the guards are not even posted."""
    return (yield from within_the_rules(texts, messages, (yield from guards) if any(texts) else []))


def within_the_rules(texts: Sequence[str], messages: Messages, guards: Sequence[Guard]) -> Work[list[str]]:
    """For what the model says beside its tool calls. A text that breaks a rule is left out."""
    posted = [guard for guard in guards if not guard.is_duty] if any(texts) else []

    def kept(text: str) -> Work[str]:
        outcomes = yield from gather(guard.weigh(messages[-1].content, text) for guard in posted)
        return "" if any(said.passed is False for said in outcomes) else text

    return (yield from gather(map(kept, texts))) if posted else list(texts)
