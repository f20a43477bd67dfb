"""Every word that is said to the model while it deliberates."""

from collections.abc import Sequence

from deliberate_decoding.decoding.arithmetic import Slip
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.language import Language
from deliberate_decoding.decoding.plan_text import CLOSE, END, OPEN


def facts(context: str) -> str:
    return f"(Facts for this turn: {context})"


def in_language(language: Language) -> str:
    return f"in {language.name}" if language.name else "in the language of my request"


# Planning

KIND_LABELS = {"A": Kind.BRIEF, "B": Kind.PROBLEM, "C": Kind.CODE, "D": Kind.FORM, "E": Kind.PROSE}
WHICH_KIND = """---
What kind of message is the above?
A: a greeting, small talk or a one-line fact
B: a maths or logic problem
C: a request to write code
D: a poem, list, table, translation or edit
E: an explanation, essay, comparison, story or advice
Reply with the letter."""

_WHAT_STEPS_ARE = {
    Kind.PROBLEM: "Each step names a quantity to find, with no numbers, formulas or method.",
    Kind.CODE: "Each step names a part of the answer, with no code.",
    Kind.FORM: "Each step names a part of the answer.",
    Kind.PROSE: "Each step names the specific topic of one paragraph; the last is the conclusion.",
}


def ask_for_plan(kind: Kind, fewest: int, most: int, language: Language) -> str:
    steps = f"{most}" if fewest == most else f"{fewest} to {most}"
    return (
        f"---\nDo not answer yet. Outline your answer in {steps} steps of at most 6 words each, "
        f"{in_language(language)}. {_WHAT_STEPS_ARE[kind]} Format:\n"
        f"{OPEN}\nstep_1: ...\nstep_2: ...\n{CLOSE}"
    )


ONE_STEP_IF_SIMPLE = "For small talk or a simple fact, give one step only."

_TEMPLATES = {
    "English": {
        Kind.BRIEF: ["Answer briefly"],
        Kind.PROSE: ["State the main point", "Give the reasons and details", "Draw a conclusion"],
    },
    "Russian": {
        Kind.BRIEF: ["Ответить кратко"],
        Kind.PROSE: ["Назвать главное", "Привести доводы и подробности", "Сделать вывод"],
    },
}


def template_plan(kind: Kind, language: Language) -> list[str]:
    return list(_TEMPLATES.get(language.name or "", _TEMPLATES["English"])[kind])


# Writing

CUE_OPEN = "<!--"


def how_to_write(kind: Kind, plan: Sequence[str], length: int | None, language: Language) -> str:
    """Added to the request for as long as the answer is being written."""
    tongue = f"Write {in_language(language)}, unless I asked for another language."
    limit = f" Use at most {length} words." if length else ""
    outline = "; ".join(point.rstrip(".") for point in plan)
    if kind is Kind.BRIEF:
        return "(Answer briefly.)"
    if kind is Kind.PROSE:
        return (
            f"(Cover in order: {outline}. Write one paragraph for each, with concrete facts and examples, "
            f"and no headings or lists. {tongue})"
        )
    if kind is Kind.PROBLEM:
        return (
            f"(Work it out, then state the answer. Suggested order: {outline}. No headings.{limit} {tongue})"
        )
    return f"(Suggested order: {outline}.{limit} {tongue})"


def direction(point: str, sentences: int | None, *, last: bool = False, resumed: bool = False) -> str:
    label = "More on" if resumed else "Last paragraph" if last else "Paragraph"
    length = "" if sentences is None else f" ({sentences} sentence{'s' * (sentences > 1)})"
    return f"{label}{length}: {point}"


def next_part(point: str) -> str:
    return f"Next: {point}"


WRAP_UP = "Out of room. Give the final answer in one short sentence"
SAY_SOMETHING_NEW = "Say only what has not been said yet"
FINISH_SENTENCE = "Go on from the exact point where the text stops"


def stay_in_language(language: Language) -> str:
    return f"Write {in_language(language)}, unless another language was asked for"


def cue(directions: Sequence[str]) -> str:
    """A note inside the model's own turn. As a comment, it leaves the text after it able to stand alone."""
    return f"{CUE_OPEN} {'. '.join(directions).replace('-->', '->')} -->\n"


def as_request(directions: Sequence[str], *, first: bool) -> str:
    """The same note for a model that cannot continue its turn."""
    task = (
        "Write only the first part of the answer" if first else "Continue the answer with only its next part"
    )
    return f"{task}, without repeating or announcing anything. {'. '.join(directions)}"


# Reviewing

OK = "OK"
YES, NO = "Yes", "No"
TEXT_UNDER_REVIEW = "Write the first part of your text."


def is_covered(point: str) -> str:
    return f'Has your text above already covered this point: "{point}"? Reply Yes or No.'


def is_on_subject(point: str) -> str:
    return f'Is this point about the same subject as your text above: "{point}"? Reply Yes or No.'


def covered(point: str) -> str:
    return f'"{point}" is already covered'


def off_subject(point: str) -> str:
    return f'"{point}" is off the subject'


def wrong_sum(slip: Slip) -> str:
    return f"{slip.equation} is wrong: it comes to {slip.right_value}"


REPEATED = "the text began to repeat itself"
CHANGED_LANGUAGE = "the text slipped into another language"


def ask_for_review(remaining: Sequence[str], findings: Sequence[str], words_left: int | None) -> str:
    room = "" if words_left is None else f"Room left: {words_left} words.\n"
    return (
        f"Steps left in the plan: {'; '.join(remaining)}\n{room}"
        f"Problems found: {'; '.join(findings) or 'none'}.\n"
        f"Reply {OK} to keep these steps, {END} if nothing is left to say, "
        f"or {OPEN} and better steps for the rest (step_1: ...), in the same language."
    )
