"""Whether the writer of an answer in words should see the tools."""

from dataclasses import replace

from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.tools import Toolbox
from deliberate_decoding.prompts.tools import IS_FOR_A_TOOL
from deliberate_decoding.runtime.questions import Questions, one_line
from deliberate_decoding.runtime.works import if_it_fits

_DESCRIPTION_CHARACTERS = 120


def without_idle_tools(ask: Questions, messages: Messages, tools: Toolbox) -> Work[Messages]:
    """With tools in view, a small model refuses whatever they cannot do, such as to say why the sky is blue.

    They stay where the request is for one of them, so that the model can ask for what a call still lacks.
    """
    *earlier, last = messages
    if last.sequel or not ask.abilities.tools:
        return messages
    listed = (
        f"- {one['name']}: {one_line(one['description'][:_DESCRIPTION_CHARACTERS])}"
        for one in tools.functions
    )
    question = IS_FOR_A_TOOL.format(tools="\n".join(listed), request=one_line(last.content))
    yes = yield from if_it_fits(ask.odds_of_yes((Message("user", question),)))
    return (*earlier, replace(last, tools=None)) if yes is not None and yes < 0.5 else messages
