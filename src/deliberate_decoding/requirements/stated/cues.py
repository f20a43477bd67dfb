"""Words without which an English or Russian sentence cannot be stating a rule of each kind.

They find no rule: only the model does. They spare it the sentences that are about something else,
and keep it from naming a rule that its quote does not speak of.
"""

import re

_SPELLED = {
    1: "one|single|once|од(?:ин|н(?:а|о|у|им|ой|ом|ого))|единственн\\w+",
    2: "two|twice|couple|pair|both|дв(?:а|е|ух|умя|ажды)|пар[уы]",
    3: "three|thrice|тр(?:и|[её]х|емя|ижды)",
    4: r"four|четыр(?:е|[её]х|ьмя|ежды)",
    5: "five|пят(?:ь|и|ью)",
    6: "six|шест(?:ь|и|ью)",
    7: "seven|сем(?:ь|и|ью)",
    8: r"eight|вос[еь]м(?:ь|и|ью)",
    9: "nine|девят(?:ь|и|ью)",
    10: "ten|десят(?:ь|и|ью)",
}
_LARGE = (
    r"eleven|twelve|dozen|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|\w+(?:дцат[ьи]|десят[иь]?|сот)|двести|сорока?|девяност[оа]|(?:три|четыре)?ст[оа]|тысяч\w*"
)
_NUMBER = rf"\d|\b(?:{'|'.join(_SPELLED.values())}|{_LARGE})\b"
_QUOTED = r"""["«“]|(?<!\w)['‘]\w"""
_WORD = r"word|\bterms?\b|phrase|слов|фраз"
_MENTION = rf"{_WORD}|mention|упом[яи]|(?:{_QUOTED})"
_USING = (
    r"\b(?:includ|us(?:e|ing)|contain|mention|appear|occur|say|work|weave|slip|put|add|feature|incorporat|keyword"
    r"|(?:ha(?:s|ve)|with) the word|(?:come|show)s? up)|встав|включ|добав|использ|употреб|упом[яи]|встреч|должн|со слов"
)
_CAPITALS = r"capital(?! (?:of|city))|\bcaps\b|(?:upper|lower).?case|заглавн|прописн|строчн|капс|регистр"
_LETTERS = r"(?:small|little|big|large|block) letters|(?:больш|маленьк)\w+ букв"
_BEGIN = r"\b(?:start|begin|open|first)|\bнач[ниа]|\bперв|открыва"
_END = r"\b(?:end|finish|clos|conclud|sign.?off|last|final|wrap up)|конч|конц|заверш|последн"
_PARAGRAPH = r"paragraph|stanza|\bparts?\b|\bblocks?\b|абзац|строф|\bчаст(?:ь|и|ей|ях)\b"
_PHRASE = rf"{_WORD}|{_QUOTED}|:|\bwith\b|\blines?\b|sentence|строк"
_LANGUAGE = r"language|(?-i:\b[A-Z][a-z]+(?:ish|ese|an|ch|ic|i|u|k|a|am|w)\b)|язык|\b(?:по-|на )\w+[сц]к"

NOUNS = {
    "words": r"\bwords?\b|\bслов",
    "sentences": r"sentence|предложени|фраз",
    "lines": r"\blines?\b|\bстро[кч]",
    "paragraphs": _PARAGRAPH,
    "bullets": r"bullet|\bdash|маркир|пункт|тезис",
    "sections": r"section|chapter|раздел(?:а|ов|ах|ы)?\b|\bглав[аы]?\b",
    "other": r"\btimes\b|letter|character|\bраза?\b|букв|символ",
}
_NOUN_WITHIN = 4

# A sentence must match every pattern of a kind.
_CUES = {
    **{name: (_NUMBER, noun) for name, noun in NOUNS.items()},
    "paragraphs": (_NUMBER, r"paragraph|stanza|абзац|строф|\b(?:in|into|with|ha(?:s|ve)|на|из|в)(?: \w+){1,3} (?:parts|част)"),
    "sections": (_NUMBER, rf"{NOUNS['sections']}|\w 1\b.*\w 2\b"),
    "answers": (_NUMBER, r"(?:response|answer|version|variant|option|alternative)s|replies|\*{4}|вариант|верси"),
    "separator": (r"([^\w\s.])\1\1", r"separat|divid|split|between|раздел|отдел|между"),
    "headings": (r"\b(?:mark|head|label|titl|start|begin|not(?:e|ed)\b)|назов|помет|озаглав|нач[ни]", r"\w [1X]\b"),
    "word_length": (_NUMBER, r"\bwords?\b|слов", r"letter|character|букв|символ"),
    "uses": (_MENTION, _USING),
    "avoids": (_MENTION, r"\b(?:no|not|never|without|avoid|exclud|omit|ban|forbid|skip|leav|refrain)|n['’]t|\b(?:не|ни|без)\b|запре|избег|нельзя|исключ"),
    "times": (r"\btimes\b|\bonce\b|twice|thrice|\bletter\b|\bmarks?\b|\bраза?\b|жды\b|\bбукв[уаы]\b|знак", rf"{_MENTION}|appear|\bsay|letter|mark|букв|знак"),
    "capital_words": (_NUMBER, _CAPITALS),
    "placeholders": (r"placeholder|square bracket|\[|квадратн|заполнител",),
    "highlights": (r"highlight|italic|\bbold|emphasi|выдел|курсив|жирн",),
    "no_commas": (r"comma(?!n)|запят",),
    "lowercase": (rf"{_CAPITALS}|{_LETTERS}",),
    "uppercase": (rf"{_CAPITALS}|{_LETTERS}|shout",),
    "json": (r"json",),
    "quoted": (r"quotes|quotation|quote marks|кавыч",),
    "title": (r"\btitle|heading|headline|заголов|озаглав|назван",),
    "postscript": (r"\bp\.? ?(?:p\.? ?)?s\b|post.?script|постскрипт",),
    "repeats_request": (r"repe|restate|echo|\bcopy|повтор", r"request|prompt|question|above|below|sentence|line|запрос|вопрос|задани"),
    "starts_with": (_BEGIN, _PHRASE),
    "paragraph_starts": (_BEGIN, _PARAGRAPH),
    "ends_with": (_END, _PHRASE),
    "one_of": (r"\b(?:answer|repl|respon|say|choose|pick|option|phrases)|отве[тч]|выбер", r"\bor\b|\bone of\b|\||\bили\b|\bодн\w+ из\b"),
    "language": (_LANGUAGE, r"language|\b(?:in|into|only|use|using)\b|язык|\bпо-|\bна\b", r"\b(?:answer|repl|respon|writ|speak|output|language)|отве[тч]|пиши|говори|язык"),
    "style": (r"\b(?:style|tone|voice|manner|like an?|as if|(?:in)?formal|polite|respectful|friendly|funny|humor|sarcas|\w+ English)|\bстил|\bтон|вежлив|уважител|юмор|официал|в духе",),
    "audience": (r"audience|\b(?:for|to|at|targets?|I'm|I am)\b[\w -]{0,24}\b(?:kids|child|teen|beginner|expert|professional|student|grader|year.old|layman)|аудитор|\bдля (?:дет|реб|подрост|нович|школьн|студент|специал)",),
    "only_about": (r"\b(?:only|nothing but|stick to|solely|exclusively)\b|только|исключительно", r"about|topic|subject|discuss|stick|\b(?:о|об|про|тем\w+)\b"),
}  # fmt: skip


def kinds_spoken_of(sentence: str) -> set[str]:
    return {
        name for name, cues in _CUES.items() if all(re.search(cue, sentence, re.IGNORECASE) for cue in cues)
    }


def units_of_number(sentence: str, number: int) -> set[str | None]:
    """What the number counts wherever it stands, or None. A large number in words is taken on trust."""
    figures = rf"{number:,}".replace(",", "[, ]?")
    spelled = _SPELLED.get(number, _LARGE) + "|an?" * (number == 1) if number else "no|never|zero|не|ни"
    places = re.finditer(rf"(?i)(?<!\d){figures}(?!\d)|\b(?:{spelled})\b", sentence)
    return {_first_noun(sentence[place.end() :].split()[:_NOUN_WITHIN]) for place in places}


def _first_noun(following: list[str]) -> str | None:
    named = (name for word in following for name, noun in NOUNS.items() if re.search(noun, word.lower()))
    return next(named, None)
