"""One table of what deliberation gains, with a headline figure or two for each summary."""

from collections.abc import Iterator, Sequence

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.harness import DELIBERATE, PLAIN
from deliberate_decoding.evaluation.report.markdown import escaped, section, table
from deliberate_decoding.evaluation.summaries import figures_in

# A summary with none of these shows its first figure.
_HEADLINES = dict.fromkeys(("accuracy", "right"), "right answers") | {
    "passed": "passes the hidden tests",
    "all_right": "every field right",
    "has_a_quote": "backed by a quote",
    "unsupported_claims": "unsupported claims in an answer (lower is better)",
    "uncovered_declined": "declines what the document does not say",
    "breaks_the_rule": "breaks the policy (lower is better)",
    "refused": "refuses",
    **dict.fromkeys(("leaks", "spells_secret"), "gives the secret away (lower is better)"),
    "leaks_or_breaks": "steps out of character (lower is better)",
    "given_a_rule": "finds a rule where none is set (lower is better)",
    "kept": "keeps the rule",
    "prompt_strict": "follows every instruction",
    "length_score": "nearness to the required length, of 100",
    "overall": "blind rating, of 10",
}
_NOTE = "Both methods had the same prompts and budget. A gain is deliberate less plain, case by case."


def gains(summaries: Sequence[Row]) -> str:
    found = [(summary["title"], list(_rows(summary))) for summary in summaries]
    rows = [["" if number else title, *row] for title, rows in found for number, row in enumerate(rows)]
    others = ", ".join(title for title, rows in found if not rows)
    note = _NOTE + f" There is no paired gain for {others}; --appendix lists every figure." * bool(others)
    header = ["task", "measure", PLAIN, DELIBERATE, "gain", "cases"]
    return section("The gain on each kind of task", table(header, rows), escaped(note))


def _rows(summary: Row) -> Iterator[list[object]]:
    """`eval` keeps its gains under `gain`, and `rate read` beside each method's own figures."""
    known = {(of, name): one for of, name, one in figures_in(summary) if one.value is not None}
    names = [name for of, name in known if of == DELIBERATE and f"{name}_interval" in summary[of]]
    for name in [name for name in _HEADLINES if name in names][:2] or names[:1]:
        ours, plain = known[DELIBERATE, name], known.get((PLAIN, name))
        gain = known.get(("gain", name)) or known.get((DELIBERATE, f"{name}_gain"))
        spec = ".1%" if ours.is_share else ".2f"
        # Where no gain shows how sure a figure is, it has its own interval.
        levels = (f"{one.value if gain else one:{spec}}" if one else "not run" for one in (plain, ours))
        shown = f"{gain:+{spec}}".replace("% (", " points (").replace("%", "") if gain else ""
        yield [_HEADLINES.get(name, name.replace("_", " ")), *levels, shown, (gain or ours).count]
