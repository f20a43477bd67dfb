"""What another draft must keep of the model's own, if it is to replace it."""

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import leads_in
from deliberate_decoding.deliberation.judging import Checked
from deliberate_decoding.deliberation.plan import list_asks
from deliberate_decoding.runtime.works import if_possible
from deliberate_decoding.verifiers.asks import MISSED, SURELY_ANSWERED
from deliberate_decoding.verifiers.opinions import declines, odds_of_answered


def keeps_a_refusal(own: Checked, other: Checked) -> Work[bool]:
    """Under an operator's prompt, a draft that declines gives way only to one that declines too."""
    task = own.draft.task
    if task.may_press or task.conversation[0].content == task.options.persona:
        return True
    return not (yield from declines(task.questions, own.draft.text)) or (
        yield from declines(task.questions, other.draft.text)
    )


def keeps_the_content(own: Checked, other: Checked) -> Work[bool]:
    """It may not end on an empty heading, or miss an ask that the model's own answered."""
    task, texts = own.draft.task, (own.draft.text, other.draft.text)
    if leads_in(texts[1]) and texts[1].rstrip("*_").endswith(":") and not leads_in(texts[0]):
        return False
    if not (task.kind and task.may_ask and task.preset.asks) or task.rules.shape_the_whole:
        return True
    asks = own.draft.plan.asks or (yield from if_possible(list_asks(task))) or ()
    kept = yield from odds_of_answered(task, task.conversation, texts[1], asks)
    missed = [ask for ask, yes in kept.items() if yes <= MISSED]
    had = yield from odds_of_answered(task, task.conversation, texts[0], missed)
    return all(yes < SURELY_ANSWERED for yes in had.values())
