"""Make any chat model plan its answer, write it step by step, check it, and change the plan as it goes."""

from deliberate_decoding.core.errors import (
    DeliberateError,
    EmptyReplyError,
    InvalidInputError,
    ModelError,
    PromptTooLongError,
    ServerError,
)
from deliberate_decoding.core.events import Event, Finished, Planned, Reviewed, Text
from deliberate_decoding.core.results import RequirementResult, Result, Revision, Usage
from deliberate_decoding.deliberate_decoder import (
    DeliberateDecoder,
    generate_basic,
    generate_deliberate,
    generate_plan,
    generate_with_plan,
    refined_step_plan,
)

__all__ = [
    "DeliberateDecoder",
    "DeliberateError",
    "EmptyReplyError",
    "Event",
    "Finished",
    "InvalidInputError",
    "ModelError",
    "Planned",
    "PromptTooLongError",
    "RequirementResult",
    "Result",
    "Reviewed",
    "Revision",
    "ServerError",
    "Text",
    "Usage",
    "generate_basic",
    "generate_deliberate",
    "generate_plan",
    "generate_with_plan",
    "refined_step_plan",
]
