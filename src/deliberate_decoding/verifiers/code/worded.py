"""Finds examples in running text by their syntax, so in any language: a call, and a value near it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from deliberate_decoding.core.numbers import as_number
from deliberate_decoding.verifiers.code import syntax
from deliberate_decoding.verifiers.code.examples import LONGEST, Example
from deliberate_decoding.verifiers.code.syntax import Function

_START = re.compile(
    r"""(?a)(?<![\w.])(?:(?P<call>[A-Za-z_][\w.]*\()|(?P<open>[\[({'"“«‘])"""
    r"|-?\d+(?:[.,]\d+)*(?:e-?\d+)?(?!\w)|(?i:true|false|none|null)\b|(?:[A-Z][a-z]+)+Error\b)"
)
_QUOTES = {"“": "”", "«": "»", "‘": "’"}
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_BRACKET_OR_STRING = re.compile(r"""[\[\](){}]|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_MOST_PARTS = 1000  # that are tried in one text
_TO = re.compile("[-=]+>|[→⇒➞⟶↦]")
_ARROW = re.compile(rf"[ `*#]*(?:={{1,3}}|{_TO.pattern})[ `*]*")
_NOTHING_MORE = re.compile(r"\W*$|[ `]*#")
_SENTENCE_END = re.compile(r"[.!?;]\s|[。；]")
_IS_CODE = re.compile(r"\s*(?:>>>|def |return |(?:if|elif|for|while) .*:$|\w+ [-+*]?= .*\w\()|.*\bassert\b")
_DOCSTRING_QUOTES = re.compile("\"{3}|'{3}")
_VALUES_FOR_A_CALL = 3


@dataclass(frozen=True)
class _Part:
    start: int
    end: int
    source: str
    is_call: bool = False

    @property
    def is_error(self) -> bool:
        return self.source.endswith("Error")


def calls_in(text: str) -> Iterator[Example]:
    """Only an arrow or an equals sign is sure. Words may deny a value, or report it as a fault."""
    for sentence, parts in _sentences("\n".join(line for line in text.splitlines() if "(" in line)):
        calls = [at for at, part in enumerate(parts) if part.is_call]
        for at, end in zip(calls, [*calls[1:], len(parts)], strict=False):
            call, values = parts[at], parts[at + 1 : end] or parts[:at][-1:]
            until = parts[end].start if end < len(parts) else len(sentence)
            has_arrow = values and _ARROW.fullmatch(sentence[call.end : values[0].start])
            if has_arrow and _NOTHING_MORE.match(sentence[:until], values[0].end):
                yield Example(call.source, values[0].source, raises=values[0].is_error)
                continue
            for value in values[:_VALUES_FOR_A_CALL]:
                if not value.is_call:
                    yield Example(call.source, value.source, raises=value.is_error, sentence=sentence)


def pairs_in(text: str, function: Function) -> Iterator[Example]:
    """Examples that name no function: a value for each of its parameters, and then one for the result."""
    count, above = len(function.args.args), ("", list[_Part]())
    for line in _sentences(text):
        sentence, parts = line
        if len(above[1]) == count and len(parts) == 1 and _is_labelled(*above) and _is_labelled(*line):
            sentence, parts = f"{above[0]} {sentence}", above[1] + parts  # an input, and its output below
        above = line
        is_one_or_listed = len(parts) == (count + 1) * max(1, len(_TO.findall(sentence)))
        if is_one_or_listed and not any(part.is_call for part in parts):
            for at in range(0, len(parts), count + 1):
                *given, result = parts[at : at + count + 1]
                call = f"{function.name}({', '.join(part.source for part in given)})"
                yield Example(call, result.source, raises=result.is_error, sentence=sentence)


def calls_of(name: str, text: str) -> Iterator[str]:
    for found in re.finditer(rf"\b{name}\(", text):
        if part := _part_at(text, found.start()):
            yield part.source


def signatures_in(text: str) -> Iterator[str]:
    """The names in what looks like `slugify(text)`."""
    for found in re.finditer(r"(?a)(?<![\w.])([A-Za-z_]\w*)\(([^()\n]{0,200})\)", text):
        if found[1] not in syntax.BUILTINS and syntax.statements_in(f"def {found[0]}: pass"):
            yield found[1]


def values_in(text: str) -> Iterator[str]:
    """Quoted texts and long numbers, which code can hardly spell in another way."""
    sources = (part.source for _, parts in _sentences(text) for part in parts)
    return (source for source in sources if re.fullmatch(r"'\w[^']*'|\d{3,}", source))


def sentence_with(word: str, text: str) -> str:
    pattern = re.compile(rf"(?a)(?<!\w){re.escape(word.strip(chr(39)))}(?!\w)")
    return next((sentence for sentence, _ in _sentences(text) if pattern.search(sentence)), text)


def has_too_many_parts(text: str) -> bool:
    return sum(len(_START.findall(line)) for line in _lines_of_words(text)) > _MOST_PARTS


def _is_labelled(sentence: str, parts: list[_Part]) -> bool:
    has_label = re.search("[:：]", sentence[: parts[0].start])
    return bool(has_label) and not sentence[parts[-1].end :].strip(" .`")


def _lines_of_words(text: str) -> list[str]:
    lines = _DOCSTRING_QUOTES.sub("", text).splitlines()
    return [line for line in lines if line.strip() and not _IS_CODE.match(line)]


def _sentences(text: str) -> Iterator[tuple[str, list[_Part]]]:
    tried = 0
    for line in _lines_of_words(text):
        line = re.sub(r"^\s*\d+[.)] ", "", line[:LONGEST])  # the number of a list's item is no value
        start = at = 0
        parts: list[_Part] = []
        while found := _START.search(line, at):
            if (tried := tried + 1) > _MOST_PARTS:
                return
            if end := _SENTENCE_END.search(line, at, found.start()):
                yield line[start : end.end()], parts
                start, at, parts = end.end(), end.end(), []
            elif part := _part_at(line[start:], found.start() - start):
                parts.append(part)
                at = start + part.end
            else:
                at = found.end()
        yield line[start:], parts


def _part_at(line: str, start: int) -> _Part | None:
    found = _START.match(line, start)
    if not found:
        return None
    if not (opener := found["open"] or (found["call"] or "")[-1:]):
        source = repr(_WORDS[word]) if (word := found[0].lower()) in _WORDS else found[0]
        if "," in source:  # it may group thousands or set off decimals, and Python reads neither
            source = "" if (number := as_number(source)) is None else str(number)
        return _Part(*found.span(), source) if syntax.expression_in(source) else None
    end = line.find(_QUOTES[opener], start) + 1 if opener in _QUOTES else _end_of(line, found.end() - 1)
    text = repr(line[start + 1 : end - 1]) if opener in _QUOTES else line[start:end]
    if not (end and (node := syntax.expression_in(text))):
        return None
    node = _Constants().visit(node)
    if syntax.variables_in(node):
        return None
    match node:
        case ast.Call(ast.Name("print"), [printed]):
            node = printed
    return _Part(start, end, ast.unparse(node), is_call=bool(syntax.names_in([node]) - syntax.BUILTINS))


def _end_of(line: str, start: int) -> int:
    """Of the string or the bracket that opens there, or 0 if it has none."""
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(line, start):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth <= 0:
            return found.end()
    return 0


class _Constants(ast.NodeTransformer):
    """People also write JSON's `true` and `null`."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_WORDS[node.id]) if node.id in _WORDS else node
