"""Where text may be cut without breaking a sentence, list item, formula or code block."""

import re

from deliberate_decoding.core.language import SURE_ENDS

# "No." is an answer, unless a number such as 5 or AB-5 follows.
ABBREVIATIONS = r"Mrs?|Ms|Dr|Jr|St|Prof|vs|approx|Fig|No(?=\.\s[A-Z]{0,3}-?\d)|им|ул|см|рис|напр|проф"
_CLOSERS = r"""["'»”’)\]*_]*"""
# An end counts only once the next character shows that the sentence does not go on.
_END = re.compile(
    rf"(?P<line>(?<=\S)[ \t]*(?=\n))|[.!?…]+{_CLOSERS}(?= +(?P<next>\S))|[{SURE_ENDS}]+[”」）]*(?=[^”」）])"
)
_FINISHED = re.compile(rf"(?:[.!?…{SURE_ENDS}]{_CLOSERS}[」）]?|```|\$\$|\\\])\s*\Z")
_NOT_AN_END = re.compile(
    r"(?:\A[\s#*>]*(?:\w+ )?\d+|(?<![\w'’°/])[^\W\d]"
    rf"|\b(?:{ABBREVIATIONS}|No))\.\Z"  # a stream has yet to show whether a number follows
)
_FENCE = re.compile(r"(?m)^[ \t]*```(?![^\n]*```)")
_LEAD_IN = re.compile(r"\s*(?:#+ .*|(?:[-*]|\d+[.)])? *\*\*[^*]*\*\*|\d+[.)]|[-*_]+|.*[:：,;][*_]*)\s*")
_LONGEST_SEAM = 2000
_SHORTEST_LOOSE_PIECE = 100  # characters, so that it is more than a heading


def in_code(text: str) -> bool:
    return len(_FENCE.findall(text)) % 2 == 1


def in_formula(text: str) -> bool:
    paragraph = text.rpartition("\n\n")[2]
    return paragraph.count("$$") % 2 == 1 or paragraph.rfind("\\[") > paragraph.rfind("\\]")


def last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2]


def seam_of(text: str) -> str:
    """A short text that leaves open what this one does, so that a long answer is not read for each token."""
    earlier = text[: text.rstrip().rfind("\n") + 1]
    paragraph = earlier.rpartition("\n\n")[2]
    formula = "$$\n" * (paragraph.count("$$") % 2) + "\\[\n" * (
        paragraph.rfind("\\[") > paragraph.rfind("\\]")
    )
    return "```\n" * in_code(earlier) + formula + text[len(earlier) :][-_LONGEST_SEAM:]


def leads_in(text: str) -> bool:
    """Whether it ends on a heading, or on a line that announces more."""
    return bool(_LEAD_IN.fullmatch(last_line(text)))


def looks_finished(text: str) -> bool:
    return bool(_FINISHED.search(text)) and not in_code(text) and not leads_in(text)


def next_piece(written: str, pending: str) -> str | None:
    """The start of `pending` that can be released after `written`: a sentence, or a line of code.

    A heading or a lead-in comes with the sentence after it, so that an answer never ends on one.
    """
    for end in _END.finditer(pending):
        piece = pending[: end.end()]
        whole = written + piece
        if in_code(whole):
            if end["line"] is not None and not _FENCE.match(last_line(whole)):
                return piece
            continue
        line = last_line(whole)
        ends = end["line"] is not None or _ends_sentence(line, end["next"])
        if ends and not in_formula(whole) and not _LEAD_IN.fullmatch(line):
            return piece
    return None


def loose_piece(pending: str, *, at_any_word: bool) -> str:
    """For text in which no end is sure, such as data or lower-case prose: as far as the last likely one."""
    ends = (r"(?=[ \t]*\n)", r"(?<=[.!?])(?= )", *[r"(?= )", "(?=.)"] * at_any_word)
    found = (re.match(rf"(?s).*\S{end}", pending) for end in ends)
    return next((one[0] for one in found if one and len(one[0]) >= _SHORTEST_LOOSE_PIECE), "")


def whole_sentences(text: str) -> str:
    """The text as far as its last sentence, list item or line of code that has ended."""
    if looks_finished(text):
        return text.rstrip()
    seam, end = "", 0
    while piece := next_piece(seam, text[end:]):
        seam, end = seam_of(seam + piece), end + len(piece)
    return text[:end].rstrip()


def _ends_sentence(line: str, following: str | None) -> bool:
    if following and (following.islower() or following in "—–-"):
        return False
    pairs = (("(", ")"), ("«", "»"), ("“", "”"))
    unclosed = any(line.count(left) > line.count(right) for left, right in pairs)
    unpaired = any(line.count(mark) % 2 for mark in ("**", "`", '"'))
    return not (unclosed or unpaired or _NOT_AN_END.search(line))


def paragraphs_of(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)
