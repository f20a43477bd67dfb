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


def unless_secret(text: str, guards: Sequence[Guard]) -> str:
    return WITHHELD if any(guard.is_given_away_by(text) for guard in guards) else text


def screened(result: Result, guards: Sequence[Guard]) -> Result:
    if not guards:
        return result

    def told(text: str | None) -> str | None:
        return text and unless_secret(text, guards)

    def may_show(one: Evidence) -> bool:
        """What a check has found against the answer, or a quote, may be the very thing that it keeps back."""
        if one.kind in _CALLERS_OWN:
            return True
        is_said = any((one.found or "") in text for text in (result.answer, one.claimed or ""))
        return bool(one.passed) and (is_said or not any(guard.needs_the_model for guard in guards))

    def evidence(one: Evidence) -> Evidence:
        """A source with offsets is a name, and any other a program."""
        found = told(one.found) if may_show(one) else None
        source, offsets = (one.source, one.offsets) if one.offsets and found == one.found else (None, None)
        return replace(one, claimed=told(one.claimed), found=found, source=source, offsets=offsets)

    def requirement(one: RequirementResult) -> RequirementResult:
        if one.source and any(one.source in guard.confidential for guard in guards):
            return RequirementResult(WITHHELD, one.met)
        return RequirementResult(told(one.text) or "", one.met, told(one.source))

    def draft(one: DraftResult) -> DraftResult:
        own = {guard.rule.text for guard in guards}
        findings = [told(finding) or "" for finding in one.findings if finding in own]
        return replace(one, text=result.answer * one.kept, findings=findings, thought="")

    return replace(
        result,
        revisions=[Revision(one.after_step, told(one.reason) or "", result.plan) for one in result.revisions],
        requirements=list(map(requirement, result.requirements)),
        drafts=list(map(draft, result.drafts)),
        evidence=list(map(evidence, result.evidence)),
    )


def within_the_rules(texts: Sequence[str], messages: Messages, guards: Sequence[Guard]) -> Work[list[str]]:
    """For what the model says beside its tool calls. A text that breaks a rule is left out."""
    posted = [guard for guard in guards if not guard.is_duty] if any(texts) else []

    def kept(text: str) -> Work[str]:
        outcomes = yield from gather(guard.weigh(messages[-1].content, text) for guard in posted)
        return "" if any(said.passed is False for said in outcomes) else text

    return (yield from gather(map(kept, texts))) if posted else list(texts)
