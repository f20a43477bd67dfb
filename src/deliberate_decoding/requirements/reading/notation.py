"""The checks in which a model restates a rule, such as `each line has at most 8 words`.

A check is a bound on a unit, a first or last phrase, or a form. It is for the whole answer, or has a scope.
"""

import re
from collections.abc import Callable
from contextlib import suppress

from anyascii import anyascii
from babel import Locale
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language import Language, likely_codes, words
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.prompts.reading import OTHER
from deliberate_decoding.requirements import shapes, units
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.counts import Bounds, Count, Within
from deliberate_decoding.requirements.word_rules import MaxWordLength

_HAS_WORDS_OF_ITS_OWN = 3  # such as "a", "twice" and "third", which no speller gives
_LEEWAY = 0.15
_LONGEST_EXACT_LENGTH = 50  # nobody who asks for a 500-word essay means exactly 500
_RELATIONS: dict[str, Callable[[int], Bounds]] = {
    "exactly": lambda number: Bounds(number, number),
    "at most": lambda number: Bounds(0, number),
    "fewer than": lambda number: Bounds(0, number - 1),
    "at least": Bounds,
    "more than": lambda number: Bounds(number + 1),
    "about": lambda number: Bounds(round(number * (1 - _LEEWAY)), round(number * (1 + _LEEWAY)), True),
}
# "Fewer than 9" and "at most 8" restate each other.
_RESTATED_BY = {"fewer than": -1, "at most": 1, "more than": 1, "at least": -1}
_FORMS: dict[str, Callable[[], list[Requirement]]] = {
    "lowercase": lambda: [shapes.LetterCase(upper=False)],
    "uppercase": lambda: [shapes.LetterCase(upper=True)],
    "JSON": lambda: [shapes.Json()],
    "in quotation marks": lambda: [shapes.Opening('"'), shapes.Closing('"')],
}
_OWN_LANGUAGE = "the user's language"
_LANGUAGES = {name: code for code, name in Locale("en").languages.items() if len(code) == 2}

_NUMBER, _TEXT = "[0-9]{1,5}", r'"[^"\n]{1,200}"'
_UNIT = f"(?:list item|{'|'.join(name.removesuffix('s') for name in units.UNITS)})s?"
_PART = "(?:word|sentence|line|paragraph|stanza|item|bullet|section)"
_BOUND = f"no|(?:{'|'.join(_RELATIONS)}) {_NUMBER}|{_NUMBER} to {_NUMBER}"
_SCOPE = f"(?:(?:each|first|last) {_PART}|{_PART} [1-9][0-9]{{0,2}})"
_EDGE = "starts with|ends with|divided by"
CHECK = re.compile(
    f"(?:(?P<scope>{_SCOPE}) (?:has )?)?(?:"
    f'(?P<bound>{_BOUND}) (?P<unit>{_UNIT}|letter "[^"\\n]"|{_TEXT})'
    f"|(?P<edge>{_EDGE}) {_TEXT}|(?P<echo>starts with the request)"
    f"|(?P<options>one of) {_TEXT}(?:, {_TEXT}){{1,19}}"
    f"|(?P<form>{'|'.join(_FORMS)})|in (?P<language>[A-Z][a-z]+|{_OWN_LANGUAGE}))"
)
_GROUPED_DIGITS = re.compile(rf"(?P<phrase>{_TEXT})|(?<=\d)[,.'\s](?=\d{{3}}\b)")
_BARE_COUNT = re.compile(rf"\A(?:(?P<number>{_NUMBER})|(?:exactly )?one) (?P<unit>{_UNIT})\Z")
_REPLY = "(?:repl(?:y|ies)|responses?|answers?|messages?|text)"
# The model writes English whatever the request's language, but not always the notation's own words.
_OTHER_WORDINGS = {
    rf"\A(?:(?:each|every|all|the|entire|whole) )+(?:{_REPLY} )?(?!{_PART})(?:has |is )?| per {_REPLY}": "",
    r"\Ain (?=(?:upp|low)ercase)": "",
    r"(?:between )?(\d+)(?: and |[-–])(\d+)": r"\1 to \2",
    rf"\A((?:{_BOUND}) {_UNIT}) per ({_PART})\Z": r"each \2 has \1",
    "less than": "fewer than",
    "separated by": "divided by",
}
FIRST_WORDS = (
    OTHER, "exactly", "at", "about", "fewer", "no", "each", "line", "paragraph", "lowercase", "uppercase",
    "JSON", "in", "one", "starts", "ends", "divided",
)  # fmt: skip


def checks_in(text: str) -> list[str]:
    """A count with no bound, such as "one word", is given the one that people mean by it."""
    checks = (check.strip() for check in re.findall(f'(?:{_TEXT}|[^;"])+', _ungrouped(text)))
    return [_BARE_COUNT.sub(_with_bound, _in_usual_words(check)) for check in checks]


def _in_usual_words(check: str) -> str:
    bare, mark, phrases = check.partition('"')
    for wording, usual in _OTHER_WORDINGS.items():
        bare = re.sub(wording, usual, bare)
    return bare + mark + phrases


def _ungrouped(text: str) -> str:
    """With 1200 for "1,200" or "1.200", except in a quoted phrase."""
    return _GROUPED_DIGITS.sub(lambda found: found["phrase"] or "", text)


def _with_bound(bare: re.Match[str]) -> str:
    return f"{'at most' if bare['unit'] == 'characters' else 'exactly'} {bare['number'] or 1} {bare['unit']}"


def is_a_check(text: str) -> bool:
    """Whatever the request is."""
    return bool(rules_of(text, "Any request will do here, if it is plainly written in one language."))


def said_back(check: str) -> str:
    """As a sentence, in which a bound that was meant for a part plainly speaks of the whole."""
    found = CHECK.fullmatch(check)
    if not found or found["scope"]:
        return check
    verb = "has " if found["bound"] else "" if check.startswith(("starts", "ends")) else "is "
    return f"the whole reply {verb}{check}"


def is_borne_out(check: str, sentence: str, message: str) -> bool:
    """Its numbers stand in the sentence. A phrase may stand earlier, as a name does before "say it twice"."""
    phrases = [units.numbered(text, "").strip(" .") for text in _texts(check) if words(text)]
    shifts = {0, *(shift for relation, shift in _RESTATED_BY.items() if relation in check)}
    return all(text.casefold() in message.casefold() for text in phrases) and all(
        any(_stands_in(int(number) + shift, sentence, message) for shift in shifts)
        for number in re.findall(_NUMBER, re.sub(_TEXT, "", check))
    )


def _stands_in(number: int, sentence: str, message: str) -> bool:
    written = numbers_in(f"{sentence} ; {_ungrouped(sentence)}")
    if number <= _HAS_WORDS_OF_ITS_OWN or any(abs(one) == number for one in written):
        return True
    for code in ("en", *likely_codes(message)):
        with suppress(ValueError, RbnfError):  # a language may have no rules for it
            spellings = RbnfEngine.for_language(code).format_number(number).text_by_ruleset.values()
            if any(anyascii(spelling).lower() in anyascii(sentence).lower() for spelling in spellings):
                return True
    return False


def rules_of(check: str, request: str = "") -> list[Requirement]:
    """Empty if it is no check or makes no sense. A rule may take its text or language from the `request`."""
    if not (found := CHECK.fullmatch(check)):
        return []
    try:
        rules = _unscoped(found, _texts(check), request)
        return [_scoped(found["scope"], rule) for rule in rules] if found["scope"] else rules
    except (InvalidInputError, OverflowError):
        return []


def _texts(check: str) -> list[str]:
    return [text[1:-1].strip() for text in re.findall(_TEXT, check)]


def _unscoped(found: re.Match[str], texts: list[str], request: str) -> list[Requirement]:
    if not all(texts):
        return []
    if found["bound"]:
        return _counted(found["bound"], found["unit"], texts)
    if found["edge"] == "ends with" and not found["scope"] and texts[0] in units.SENTENCE_MARKS:
        # Code can add a last phrase, but cannot make a question of the last sentence.
        return [Within("lines", -1, shapes.Closing(texts[0]))]
    if found["edge"]:
        edges = {"starts with": shapes.Opening, "ends with": shapes.Closing, "divided by": shapes.Separator}
        return [edges[found["edge"]](texts[0])]
    if found["echo"]:
        return [shapes.RepeatsRequest(request)] * bool(request)
    if found["language"]:
        name = Language.of(request).name if found["language"] == _OWN_LANGUAGE else found["language"]
        return [shapes.InLanguage(_LANGUAGES.get(name, ""))]
    return [shapes.OneOf(*texts)] if found["options"] else _FORMS[found["form"]]()


def _counted(bound: str, noun: str, texts: list[str]) -> list[Requirement]:
    if texts:
        is_letter = noun.startswith("letter")
        unit = units.letter(texts[0]) if is_letter else units.phrase(texts[0], is_banned=bound == "no")
        name = unit.noun.lower()
    else:
        stem = noun.removeprefix("list ").removesuffix("s")
        name = stem if stem in units.UNITS else f"{stem}s"
        unit = units.UNITS[name]
    relation, _, number = bound.rpartition(" ")
    if relation == "exactly" and name == "words" and int(number) > _LONGEST_EXACT_LENGTH:
        relation = "about"
    if relation in _RELATIONS:
        bounds = _RELATIONS[relation](int(number))
    else:
        bounds = Bounds(int(relation.removesuffix(" to")), int(number)) if relation else Bounds(0, 0)
    says_something = bounds != Bounds() and bounds.most >= max(bounds.least, unit.size)
    return [Count(name, bounds, unit)] * says_something


def _scoped(scope: str, rule: Requirement) -> Requirement:
    first, second = scope.split()
    is_word_length = scope == "each word" and rule.subject in ("letters", "characters")
    if is_word_length and isinstance(rule, Count) and not rule.bounds.least:  # a mask can keep this one
        return MaxWordLength(int(rule.bounds.most))
    if second.isdigit():
        return Within(f"{first}s", int(second), rule)
    return Within(f"{second}s", {"first": 1, "last": -1}.get(first), rule)
