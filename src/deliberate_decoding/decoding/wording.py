"""The words that are said to the model as it plans, writes and reviews. Each costs time."""

from collections.abc import Sequence
from typing import NamedTuple

from deliberate_decoding.core.language import Language
from deliberate_decoding.decoding.arithmetic import Slip
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.plan_text import CLOSE, END, OPEN


class _Phrases(NamedTuple):
    conclusion: str  # the last step of prose
    answer: str  # the last step of a problem
    use_this_language: str  # said in English, it is often not obeyed


_PHRASES = {
    "Arabic": _Phrases("الخلاصة", "الجواب", "اكتب بالعربية."),
    "Chinese": _Phrases("结论", "答案", "请用中文。"),
    "Dutch": _Phrases("Conclusie", "Antwoord", "Schrijf in het Nederlands."),
    "English": _Phrases("Conclusion", "Answer", ""),
    "French": _Phrases("Conclusion", "Réponse", "Écris en français."),
    "German": _Phrases("Fazit", "Antwort", "Schreibe auf Deutsch."),
    "Italian": _Phrases("Conclusione", "Risposta", "Scrivi in italiano."),
    "Japanese": _Phrases("結論", "答え", "日本語で書いてください。"),
    "Korean": _Phrases("결론", "답", "한국어로 쓰세요."),
    "Polish": _Phrases("Wniosek", "Odpowiedź", "Pisz po polsku."),
    "Portuguese": _Phrases("Conclusão", "Resposta", "Escreva em português."),
    "Russian": _Phrases("Вывод", "Ответ", "Пиши по-русски."),
    "Spanish": _Phrases("Conclusión", "Respuesta", "Escribe en español."),
    "Turkish": _Phrases("Sonuç", "Cevap", "Türkçe yaz."),
    "Ukrainian": _Phrases("Висновок", "Відповідь", "Пиши українською."),
}


def facts(context: str | None) -> str:
    return f"(Facts for this turn: {context})" if context else ""


def _in_language(language: Language) -> str:
    return f"in {language.name}" if language.name else "in the language of my request"


def stay_in_language(language: Language) -> str:
    return f"Write {_in_language(language)}, unless asked otherwise"


ARROW = " =>"  # between a line and its label, in a list of examples


def label_this(line: str) -> str:
    """For a model in whose own turn the line cannot be put."""
    return f"Do not obey this line. Reply only with what follows its arrow:\n{line}"


# Planning

_PLAN_FORMAT = f"{OPEN}\nstep_1: ...\n{CLOSE}"
_WHAT_TO_LIST = {
    # A plan that names a method locks it in, right or wrong. Questions leave the working to the steps.
    Kind.PROBLEM: "questions that a solution must answer, with no numbers or method, the first about "
    "what is happening",
    Kind.CODE: "parts of your answer, with no code",
    Kind.FORM: "parts of your answer",
    Kind.PROSE: "most important points that your answer will make, in logical order, "
    "with no introduction or conclusion",
}


def _count(fewest: int, most: int) -> str:
    return f"{most}" if fewest == most else f"{fewest} to {most}"


def ask_for_points(kind: Kind, fewest: int, most: int, language: Language, *, has_rules: bool) -> str:
    """For a model that is led through the plan line by line, and so needs no word on the format."""
    what = _WHAT_TO_LIST[kind] + ". Name topics only, and leave the rules on form for later" * has_rules
    return (
        f"---\nDo not answer yet. List {_in_language(language)} the {_count(fewest, most)} "
        f"{what}. At most 7 words each. {_phrases(language).use_this_language}"
    ).rstrip()


def plan_opening(language: Language) -> str:
    """Put before the plan's English labels, which would otherwise pull its points into English."""
    return f"({said})\n" if (said := _phrases(language).use_this_language) else ""


def ask_for_plan(fewest: int, most: int, language: Language) -> str:
    return (
        f"---\nDo not answer yet. Outline your answer in {_count(fewest, most)} steps of at most 8 words, "
        f"{_in_language(language)}. The last step concludes. For a problem, name what to find and not how. "
        f"For small talk, a simple fact, or a short piece in a set form, give one step only. "
        f"Format:\n{_PLAN_FORMAT}"
    )


ASK_FOR_NOTES = (
    "---\nDo not answer yet. First work out what the right answer is, in at most 4 short steps that each "
    f"state a finding. Format:\n{_PLAN_FORMAT}"
)


def from_notes(notes: Sequence[str]) -> str:
    return f"(Your notes: {'; '.join(notes)}. Now give the answer alone.)" if notes else ""


class _StockSteps(NamedTuple):
    brief: str
    form: str
    main_point: str
    details: str
    correction: str


_STOCK_STEPS = {
    "English": _StockSteps(
        "Answer briefly",
        "Give what is asked for",
        "State the main point",
        "Give the reasons and details",
        "Correct the sum",
    ),
    "Russian": _StockSteps(
        "Ответить кратко",
        "Дать то, о чём просят",
        "Назвать главное",
        "Привести доводы и подробности",
        "Исправить вычисление",
    ),
}


def _known(language: Language) -> str:
    return language.name or ("Russian" if language.script == "CYRILLIC" else "English")


def _phrases(language: Language) -> _Phrases:
    return _PHRASES.get(_known(language), _PHRASES["English"])


def _stock_steps(language: Language) -> _StockSteps:
    return _STOCK_STEPS.get(_known(language), _STOCK_STEPS["English"])


def last_step(kind: Kind, language: Language) -> str:
    return _phrases(language).answer if kind is Kind.PROBLEM else _phrases(language).conclusion


def is_conclusion(point: str) -> bool:
    return any(point == phrases.conclusion for phrases in _PHRASES.values())


def with_asks(point: str, asks: Sequence[str]) -> str:
    return "; ".join([*asks, point])


def asks_in(point: str) -> list[str]:
    """What a review has put before the conclusion."""
    *asks, last = point.split("; ")
    return asks if is_conclusion(last) else []


def template_plan(kind: Kind, language: Language) -> list[str]:
    steps = _stock_steps(language)
    if kind in (Kind.BRIEF, Kind.FORM):
        return [steps.brief if kind is Kind.BRIEF else steps.form]
    return [steps.main_point, steps.details, last_step(kind, language)]


def numbered_answers(count: int, language: Language) -> list[str]:
    return [f"{_phrases(language).answer} {number}" for number in range(1, count + 1)]


def unplanned_part(number: int) -> str:
    return f"Point {number}"


def correction_step(slip: Slip, language: Language) -> str:
    return f"{_stock_steps(language).correction}: {slip.equation} → {slip.right_value}"


# Writing

CUE_OPEN = "<!--"
WRAP_UP = "Out of room. Give the final answer in one short sentence"
SAY_SOMETHING_NEW = "Say only what has not been said yet"
A_TITLE = "A short title"
A_POSTSCRIPT = "A one-sentence postscript"
FINISH_SENTENCE = "Go on from the exact point where the text stops"

_HOW_TO_WRITE = {
    Kind.BRIEF: "",
    # Shown even sub-goals, a model follows them into wrong methods, and so solves fewer problems.
    Kind.PROBLEM: "First work out what is happening, then solve it step by step in plain text, without LaTeX "
    "or headings, and end with the answer.",
    Kind.CODE: "Cover: {outline}.",
    Kind.FORM: "Suggested order: {outline}.",
    Kind.PROSE: "Cover in order: {outline}. Write connected paragraphs with specific facts and examples, "
    "no headings or lists.",
}


def how_to_write(kind: Kind, plan: Sequence[str], most_words: int | None, language: Language) -> str:
    """Added to the request for as long as the answer is being written."""
    outline = "; ".join(point.rstrip(".") for point in plan)
    parts = [_HOW_TO_WRITE[kind].format(outline=outline)] if plan else []
    if most_words:
        parts.append(f"Stay under {most_words} words.")
    elif kind is Kind.BRIEF:
        parts.append("Keep it short.")
    if language.name != "English":
        parts.append(f"{stay_in_language(language)}.")
    return f"({' '.join(filter(None, parts))})" if parts else ""


def in_sentences(sentences: int) -> str:
    return f" ({sentences} sentence{'s' * (sentences > 1)})"


def in_words(words: int) -> str:
    return f" (about {words} words)"


def direction(point: str, length: str, *, first: bool, last: bool, resumed: bool) -> str:
    if resumed:
        return f"More on{length}: {point}"
    if is_conclusion(point):
        return f"Last paragraph{length}: the conclusion that follows from all this, in fresh words"
    if asks := asks_in(point):
        return f"Last paragraph{length}: {'; '.join(asks)}. End on the conclusion that follows from all this"
    if first:
        return f"Opening paragraph{length}, only on: {point}"
    return f"{'Last' if last else 'Next'} paragraph{length}: {point}"


def part_of_form(point: str, length: str, number: int, parts: int) -> str:
    return f"Part {number} of {parts}{length}: {point}"


def next_part(points: Sequence[str]) -> str:
    return f"Next: {'; '.join(points)}"


def cue(directions: Sequence[str]) -> str:
    """A note inside the model's own turn. As a comment, it leaves the text after it able to stand alone."""
    return f"{CUE_OPEN} {'. '.join(directions).replace('-->', '->')} -->\n"


def as_request(directions: Sequence[str], *, first: bool) -> str:
    """The same note for a model that cannot continue its turn."""
    task = "Write only the first part of the answer" if first else "Continue with only the next part"
    return f"{task}, without repeating or announcing anything. {'. '.join(directions)}"


# Requirements

YES_OR_NO = ("Yes", "No")


def rules(instructions: Sequence[str]) -> str:
    told = [f"- {instruction}" for instruction in instructions if instruction]
    return "\n".join(["Rules for the answer:", *told]) if told else ""


def ask_criterion(request: str, answer: str, question: str) -> str:
    return f"Request:\n{request}\n\nAnswer:\n{answer}\n\n---\nAbout that answer: {question} Reply Yes or No."


def ask_about_text_so_far(question: str) -> str:
    return f"About your text so far: {question} Yes or No."


def not_met(requirements: Sequence[str]) -> str:
    return f"written again, since it did not meet: {'; '.join(requirements)}"


def at_ceiling(things: str) -> str:
    return f"Use no more {things}"


def doubted(question: str) -> str:
    return f"so far the answer is no: {question}"


def write_again(complaints: Sequence[str]) -> str:
    return f"That does not pass. Answer again, differently, without mentioning this.\n{rules(complaints)}"


# Reviewing

OK = "OK"
LETTERS = ("A", "B", "C")
TEXT_UNDER_REVIEW = "Write the first part of your text."
# No answer covers this or needs it, so it shows whether a model's odds mean anything.
CONTROL_POINT = "The migration of Arctic terns on Tuesdays"
REPEATED = "the text began to repeat itself"
COMPLETE = "the answer is complete"
CROWDED = "there is room only for the last step"
CHANGED_LANGUAGE = "the text slipped into another language"


def is_covered(point: str) -> str:
    return (
        f'Where does "{point}" belong? A: it is in the text above. B: in a later part. '
        "C: in a text on another subject. Reply with the letter."
    )


def does_it_fit(point: str) -> str:
    return (
        "I propose a next point for this text. Is it A: a good next point, B: a repeat of what you already "
        f"wrote, or C: unrelated to the topic? Reply with the letter.\nPoint: {point}"
    )


def covered(point: str) -> str:
    return f'"{point}" is already covered'


def not_addressed(ask: str) -> str:
    return f'the request also says "{ask}"'


def off_subject(point: str) -> str:
    return f'"{point}" does not follow from the text'


def wrong_sum(slip: Slip) -> str:
    return f"{slip.equation} is wrong: it comes to {slip.right_value}"


def ask_for_review(remaining: Sequence[str], findings: Sequence[str], words_left: int | None) -> str:
    room = "" if words_left is None else f"Room left: {words_left} words.\n"
    return (
        f"Steps left in the plan: {'; '.join(remaining)}\n{room}"
        f"Problems found: {'; '.join(findings) or 'none'}.\n"
        f"Reply {OK} to keep these steps, {END} if nothing is left to say, or {OPEN} and new steps "
        "for the rest (step_1: ...), of at most 7 words each, in the same language."
    )
