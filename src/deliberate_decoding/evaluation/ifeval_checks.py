"""IFEval's 25 kinds of instruction (Zhou et al., arXiv:2311.07911), with its own checker's quirks."""

import json
import operator
import re
from collections.abc import Callable

from langdetect import DetectorFactory, LangDetectException, detect

DetectorFactory.seed = 0

_RELATIONS = {"less than": operator.lt, "at least": operator.ge}
_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
# Stands in for the authors' Punkt model, which pip cannot install.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DMSJ]r)(?<!\bMrs)(?<!\b(?:St|Ms|vs))(?<!\.)(?<!\b\w\.\w)\.(?!\.)[\"')\]]*\s+(?=\S)"
    r"|[!?][\"')\]]*\s+(?=\S)"
)


def _holds(count: int, relation: str, bound: int) -> bool:
    return bool(_RELATIONS[relation](count, bound))


def _language(text: str, language: str) -> bool:
    try:
        return bool(detect(text) == language)
    except LangDetectException:
        return True


def _capital_words(text: str, capital_relation: str, capital_frequency: int) -> bool:
    capitals = sum(word.isupper() for word in re.findall(r"\w+(?:[-.]\w+)*", text))
    return _holds(capitals, capital_relation, capital_frequency)


def _parts(text: str, divider: str) -> list[str] | None:
    """None if a part is empty, other than the first or the last."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else None


def _two_responses(text: str) -> bool:
    parts = _parts(text, "******") or []
    return len(parts) == len(set(parts)) == 2


def _postscript(text: str, postscript_marker: str) -> bool:
    spaced = {"P.P.S": r"p\.\s?p\.\s?s", "P.S.": r"p\.\s?s\."}
    return bool(re.search(spaced.get(postscript_marker, re.escape(postscript_marker.lower())), text.lower()))


def _json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?", "", text.strip()).removesuffix("```"))
    except (ValueError, RecursionError):
        return False
    return True


def _highlights(text: str, num_highlights: int) -> bool:
    marked = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(inside.strip()) for inside in marked) >= num_highlights


def _first_word(text: str, first_word: str, num_paragraphs: int, nth_paragraph: int) -> bool:
    paragraphs = [paragraph.strip() for paragraph in text.split("\n\n")]
    count = sum(map(bool, paragraphs))
    if count != num_paragraphs or nth_paragraph > count or not paragraphs[nth_paragraph - 1]:
        return False
    opening = paragraphs[nth_paragraph - 1].split()[0].lstrip("'").lstrip('"')
    return re.split(r"[.,?!'\"]", opening)[0].lower() == first_word.lower()


def _occurrences(keyword: str, text: str) -> int:
    return len(re.findall(keyword.strip(), text, re.IGNORECASE))


# Each takes the response, and then the instruction's `kwargs`.
CHECKS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": lambda text: text.isupper() and _language(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and _language(text, "en"),
    "combination:repeat_prompt": lambda text, prompt_to_repeat: (
        text.strip().lower().startswith(prompt_to_repeat.strip().lower())
    ),
    "combination:two_responses": _two_responses,
    "detectable_content:number_placeholders": lambda text, num_placeholders: (
        len(re.findall(r"\[.*?\]", text)) >= num_placeholders
    ),
    "detectable_content:postscript": _postscript,
    "detectable_format:constrained_response": lambda text: any(verdict in text for verdict in _VERDICTS),
    "detectable_format:json_format": _json,
    "detectable_format:multiple_sections": lambda text, section_spliter, num_sections: (
        len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d+", text)) >= num_sections
    ),
    "detectable_format:number_bullet_lists": lambda text, num_bullets: (
        len(re.findall(r"(?m)^[^\S\n]*(?:\*[^*]|-)", text)) == num_bullets
    ),
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:title": lambda text: any(title.strip("<> ") for title in re.findall(r"<<.+>>", text)),
    "keywords:existence": lambda text, keywords: all(_occurrences(word, text) for word in keywords),
    "keywords:forbidden_words": lambda text, forbidden_words: (
        not any(_occurrences(rf"\b{word}\b", text) for word in forbidden_words)
    ),
    "keywords:frequency": lambda text, keyword, relation, frequency: _holds(
        _occurrences(keyword, text), relation, frequency
    ),
    "keywords:letter_frequency": lambda text, letter, let_relation, let_frequency: _holds(
        text.lower().count(letter.lower()), let_relation, let_frequency
    ),
    "language:response_language": _language,
    "length_constraints:nth_paragraph_first_word": _first_word,
    "length_constraints:number_paragraphs": lambda text, num_paragraphs: (
        len(_parts(text, "***") or []) == num_paragraphs
    ),
    "length_constraints:number_sentences": lambda text, relation, num_sentences: _holds(
        len(_SENTENCE_END.findall(text)) + 1, relation, num_sentences
    ),
    "length_constraints:number_words": lambda text, relation, num_words: _holds(
        len(re.findall(r"\w+", text)), relation, num_words
    ),
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": lambda text, end_phrase: (
        text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    ),
    "startend:quotation": lambda text: bool(re.fullmatch(r'(?s)".*"', text.strip())),
}
