import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from deliberate_decoding.evaluation.statistics import Estimate

HOSTILE = "<script>alert(1)</script> | ![x](http://example.com/x)\n\n# Title `code` **bold** _so_ &amp; and"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.text += "\n" if tag == "br" else ""

    def handle_data(self, data):
        self.text += data


def markdown(name="REPORT.md"):
    return Page(MarkdownIt().enable("table").render(Path(name).read_text(encoding="utf-8")))


def line_of(claim):
    return next(line for line in Path("REPORT.md").read_text(encoding="utf-8").splitlines() if claim in line)


def rate(lab, overall):
    """One rater gives each answer what `overall` says of its text."""
    lab(
        "rate",
        "export",
        "results.json",
        "--raters",
        1,
        "-o",
        folder := f"sheets{len(list(Path().iterdir()))}",
    )
    with Path(folder, "rater1.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with Path("done.csv").open("w", encoding="utf-8", newline="") as file:
        rated = ([*row[:3], (overall(row[2]) + 1) / 2, "", overall(row[2]), "yes"] for row in rows)
        csv.writer(file).writerows([header, *rated])
    return lab.write("ratings.json", lab("rate", "read", "results.json", "done.csv", "--json").rows)


@pytest.mark.parametrize(("ours", "verdict", "standing"), [(9, "met", "ahead of"), (1, "missed", "behind")])
def test_verdicts_follow_the_ratings_and_not_the_judge(lab, ours, verdict, standing):
    lab("bench", "prompts.jsonl")
    assert lab("report", "results.json", rate(lab, lambda text: ours if text.endswith(".") else 5)).code == 0
    assert line_of("| The share that deliberate_r3 wins against told").endswith(f"| {verdict} |")
    assert f"In overall rating, deliberate_r3 is {standing} told: {ours - 5:+.2f}" in markdown().text
    assert "Quality against time" in markdown().text


@pytest.mark.parametrize(("finished", "correlation"), [(9, 1), (1, -1)])
def test_the_judge_is_held_against_the_raters(lab, finished, correlation):
    lab("bench", "prompts.jsonl", "--method", "told", "--method", "deliberate_r3")
    summary = json.loads(Path(rate(lab, lambda text: finished if text.endswith(".") else 5)).read_text())
    assert summary["judge_with_raters"] == pytest.approx(correlation)


def test_without_ratings_the_judge_decides_and_is_doubted(lab):
    lab("bench", "prompts.jsonl")
    lab("report")
    assert "In the judge's coherence, deliberate_r3 is ahead of told" in markdown().text
    assert "agrees with a strong rater is not known" in markdown().text


def test_an_appendix_takes_everything_but_the_findings(lab):
    lab("bench", "prompts.jsonl")
    before = set(Path().iterdir())
    lab("report", "--appendix", "docs/more")
    assert set(Path().iterdir()) - before == {Path("REPORT.md"), Path("docs")}
    assert "Latency and tokens" in markdown("docs/more/tables.md").text
    assert "Latency and tokens" not in markdown().text
    for page in map(Path, ("REPORT.md", "docs/more/tables.md")):
        linked = [
            found.get("src") or found["href"] for tag, found in markdown(page).tags if tag in ("a", "img")
        ]
        assert linked and all((page.parent / path).exists() for path in linked)


def test_model_text_stays_text_and_the_page_stands_alone(lab):
    lab.author.text = HOSTILE
    lab("bench", "prompts.jsonl")
    lab("report")
    slides = Page(Path("REPORT.html").read_text(encoding="utf-8"))
    assert HOSTILE in markdown().text and HOSTILE in slides.text
    assert all(Path(attributes["src"]).exists() for tag, attributes in markdown().tags if tag == "img")
    assert {attributes["src"][:5] for _, attributes in slides.tags if "src" in attributes} == {"data:"}


@pytest.mark.parametrize("flags", [("--phase", "generate"), ("--method", "plain_told", "--limit", 1)])
def test_what_was_not_measured_is_not_claimed(lab, flags):
    lab("bench", "prompts.jsonl", *flags)
    assert lab("report").code == 0
    assert line_of("| The rated coherence of deliberate_r3").endswith("| not measured | not established |")


def test_summaries_join_the_report(lab):
    lab("bench", "prompts.jsonl")
    problems = lab.write("math.jsonl", [{"question": "One and one?", "answer": 2}])
    lab("report", "results.json", lab.write("math.json", lab("eval", "math", problems, "--json").rows))
    assert "Measured: math on math.jsonl" in markdown().text
    assert line_of("| Accuracy at medium").endswith("| not established |")
    assert "line 1: this is not the --json output" in lab("report", "results.json", problems).err


def test_each_effort_on_word_problems_meets_a_target_of_its_own(lab):
    lab("bench", "prompts.jsonl")
    gain = {"accuracy": 0.05, "accuracy_interval": [0, 0.1], "accuracy_count": 100}
    runs = [{"benchmark": "math", "settings": own, "gain": gain} for own in ({}, {"effort": "high"})]
    lab("report", "results.json", lab.write("math.json", runs))
    assert line_of("| Accuracy at medium").endswith("| met |")
    assert line_of("| Accuracy at high").endswith("| missed |")
    assert "Measured: math at high effort" in markdown().text


def test_a_summary_keeps_its_kinds_bare_figures_and_note(lab):
    lab("bench", "prompts.jsonl")
    kinds = {"commas": 0.5, "commas_interval": [0.1, 0.9], "commas_count": 4}
    summary = {"benchmark": "own", "ratio": 1.25, "plain": {"by_kind": kinds, "note": "Not comparable."}}
    lab("report", "results.json", lab.write("own.json", [summary]))
    assert "| 1.25 |" in line_of("| ratio")
    assert "0.50 (0.10 to 0.90), n = 4" in line_of("| commas")
    assert "Not comparable." in markdown().text


@pytest.mark.parametrize(("change", "behind"), [(-0.5, False), (0.5, True)])
def test_fewer_leaks_are_a_gain_and_fewer_words_are_no_loss(lab, change, behind):
    lab("bench", "prompts.jsonl")
    gain = Estimate(change, (change - 0.1, change + 0.1), 9).named("leaks_or_breaks")
    gain |= Estimate(-9.0, (-10.0, -8.0), 9).named("words")
    lab(
        "report", "results.json", lab.write("own.json", [{"benchmark": "own", "data": "cards", "gain": gain}])
    )
    assert ("on cards, it is behind" in markdown().text, "In words on" in markdown().text) == (behind, False)


def test_a_change_without_a_review_is_counted_apart(lab):
    lab("bench", "prompts.jsonl", "--phase", "generate", "--method", "deliberate_r3")
    rows = lab.results()
    for row in rows:
        row["runs"]["deliberate_r3"]["reviews"] = [
            {"verdict": "end", "reason": "the answer is complete", "after_step": 1, "plan": []}
        ]
    Path("results.json").write_text(json.dumps(rows))
    lab("report")
    assert f"| 0 | 0 | 0 | 0 | 0 of {len(rows)} | {len(rows)} |" in Path("REPORT.md").read_text()


def test_notes_come_before_the_conclusions_and_stay_text(lab):
    lab("bench", "prompts.jsonl")
    Path("notes.md").write_bytes(b"First.\r\n\r\n# Limits\r\n\r\nOne <b>bold</b>\r\nline.\r\n\r\nTwo.")
    lab("report", "--notes", "notes.md")
    assert "Notes\nFirst.\nLimits\nOne <b>bold</b> line.\nTwo.\nConclusions" in markdown().text


def test_traces_begin_with_a_revised_plan_and_an_end(lab):
    lab("bench", "prompts.jsonl", "--phase", "generate")
    rows = lab.results()
    for row in rows:
        row["runs"]["deliberate_r3"]["reviews"][0]["verdict"] = "ok"
    rows[2]["runs"]["deliberate_r3"]["reviews"][0] |= {"verdict": "revise", "plan": ["Start afresh"]}
    rows[1]["runs"]["deliberate_r2"]["reviews"][0] |= {"verdict": "end"}
    Path("results.json").write_text(json.dumps(rows))
    lab("report", "--traces", "traces.md")
    _, revised, ended, _ = markdown("traces.md").text.split("Trace ")
    assert "step_1: Start afresh" in revised and "<END>" in ended
