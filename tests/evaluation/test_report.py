import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from deliberate_decoding.evaluation.statistics import Estimate, share, share_gain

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


def test_the_report_is_one_short_page_without_targets(lab):
    lab("bench")
    gain = Estimate(0.1, (0.0, 0.2), 40).named("kept") | Estimate(0.1, (0.0, 0.2), 40).named("right")
    runs = [{"benchmark": f"set{n}", "plain": gain, "deliberate": gain, "gain": gain} for n in range(8)]
    ratings = rate(lab, lambda text: 9 if text.endswith(".") else 5)
    assert lab("report", "results.json", ratings, lab.write("runs.json", runs)).out == "REPORT.md\n"
    text = markdown().text
    assert len(text.split()) < 1200 and text.count("gain in overall rating over told") == 3
    assert not re.search(r"\b(target|met|missed|odds)", text.replace("method", ""))


@pytest.mark.parametrize("ours", [9, 1])
def test_ratings_decide(lab, ours):
    lab("bench", "prompts.jsonl")
    assert lab("report", "results.json", rate(lab, lambda text: ours if text.endswith(".") else 5)).code == 0
    gain = "{0:+.2f} ({0:+.2f} to {0:+.2f})".format(ours - 5)
    assert line_of(f"| {ours:.2f} | {ours:.2f} | {gain} | 3 |").startswith("| deliberate_r")
    assert f"The median gain in overall rating over told: {ours - 5:+.2f}" in markdown().text


@pytest.mark.parametrize(("finished", "correlation"), [(9, 1), (1, -1)])
def test_the_judge_is_held_against_the_raters(lab, finished, correlation):
    lab("bench", "prompts.jsonl", "--method", "told", "--method", "deliberate_r3")
    summary = json.loads(Path(rate(lab, lambda text: finished if text.endswith(".") else 5)).read_text())
    assert summary["judge_with_raters"] == pytest.approx(correlation)


def test_without_ratings_the_judge_decides_and_is_doubted(lab):
    lab("bench", "prompts.jsonl")
    lab("report")
    assert "The largest gain in coherence over told: +" in markdown().text
    assert "agrees with a strong rater is not known" in markdown().text


def test_the_two_compared_answers_are_whole_and_the_baseline_is_shortened(lab):
    lab("bench", "prompts.jsonl")
    texts = {name: f"{name} {'goes on ' * 50}to its end." for name in ("baseline", "told", "deliberate_r3")}
    lab.write("long.jsonl", [row | texts for row in lab.results()])
    lab("report", "long.jsonl")
    assert [text in markdown().text for text in texts.values()] == [False, True, True]
    assert re.search(r"baseline goes on .*\[…\] .*to its end", markdown().text)


def test_an_appendix_takes_everything_but_the_findings(lab):
    lab("bench", "prompts.jsonl")
    before = set(Path().iterdir())
    lab("report", "--appendix", "docs/more")
    assert set(Path().iterdir()) - before == {Path("REPORT.md"), Path("docs")}
    assert "Blind comparisons" in markdown("docs/more/tables.md").text
    assert "Blind comparisons" not in markdown().text
    for page in map(Path, ("REPORT.md", "docs/more/tables.md")):
        linked = [
            found.get("src") or found["href"] for tag, found in markdown(page).tags if tag in ("a", "img")
        ]
        assert linked and all((page.parent / path).exists() for path in linked)


def test_model_text_stays_text_and_the_page_stands_alone(lab):
    lab.author.text = HOSTILE
    lab("bench", "prompts.jsonl")
    lab("report", "--appendix", "more")
    slides = Page(Path("more/slides.html").read_text(encoding="utf-8"))
    assert HOSTILE in markdown().text and HOSTILE in slides.text
    assert not {"img", "script"} & {tag for tag, _ in markdown().tags}
    assert {attributes["src"][:5] for _, attributes in slides.tags if "src" in attributes} == {"data:"}


@pytest.mark.parametrize("flags", [("--phase", "generate"), ("--method", "plain_told", "--limit", 1)])
def test_what_was_not_measured_is_not_claimed(lab, flags):
    lab("bench", "prompts.jsonl", *flags)
    assert lab("report", "--appendix", "more", "--traces", "traces.md").code == 0
    assert "gain in" not in markdown().text and "Blind ratings" not in markdown().text


def test_every_benchmark_joins_one_table_of_gains(lab):
    lab("bench", "prompts.jsonl")
    problems = lab.write("math.jsonl", [{"question": "One and one?", "answer": 2}])
    runs = lab("eval", "math", problems, "--json", "--effort", "high").rows
    low, high = (Estimate(value, (value - 1, value + 1), 9) for value in (2.0, 5.0))
    ours = high.named("overall") | Estimate(3.0, (2.0, 4.0), 9).named("overall_gain")
    runs.append({"benchmark": "ratings", "data": "policy", "plain": low.named("overall"), "deliberate": ours})
    lab("report", "results.json", lab.write("runs.json", runs))
    assert line_of("| Calculations at high effort | right answers | 0.0% | 0.0% | +0.0 points (-")
    assert line_of("| Ratings").endswith("| blind rating, of 10 | 2.00 | 5.00 | +3.00 (+2.00 to +4.00) | 9 |")
    assert "line 1: this is not the --json output" in lab("report", "results.json", problems).err


def test_a_summary_gets_its_name_and_only_its_headlines(lab):
    lab("bench", "prompts.jsonl")
    plain, ours = ([number < right for number in range(40)] for right in (7, 37))
    others = share(ours).named("cannot_run")
    summary = {"benchmark": "code", "data": "data/set.jsonl", "gain": share_gain(ours, plain).named("passed")}
    summary |= {
        "plain": share(plain).named("passed") | others,
        "deliberate": share(ours).named("passed") | others,
    }
    alone = {"benchmark": "own_set", "deliberate": share(plain).named("own_figure")}
    lab(
        "report",
        "results.json",
        lab.write("own.json", [alone]),
        "--named",
        "MBPP",
        lab.write("s.json", [summary]),
    )
    assert line_of("| MBPP | passes the hidden tests | 17.5% | 92.5% | +75.0 points (+5").endswith(") | 40 |")
    assert line_of("| Own set | own figure | not run | 17.5% (8.7% to 31.9%) |")
    assert not re.search("set.jsonl|cannot run", markdown().text)


def test_the_appendix_keeps_a_summarys_kinds_bare_figures_and_note(lab):
    lab("bench", "prompts.jsonl")
    kinds = {"commas": 0.5, "commas_interval": [0.1, 0.9], "commas_count": 4}
    summary = {"benchmark": "own", "ratio": 1.25, "plain": {"by_kind": kinds, "note": "Not comparable."}}
    lab("report", "results.json", lab.write("own.json", [summary]), "--appendix", "more")
    assert "no paired gain for Own" in markdown().text
    tables = markdown("more/tables.md").text
    assert all(shown in tables for shown in ("1.25", "0.50 (0.10 to 0.90), n = 4", "Not comparable."))


@pytest.mark.parametrize("flags", [("-o", "results.json"), ("--traces", "REPORT.md")])
def test_no_input_or_other_page_is_overwritten(lab, flags):
    lab("bench", "prompts.jsonl")
    assert lab("report", *flags).code == 2
    assert lab.results() and not Path("REPORT.md").exists()


def test_notes_end_the_report_and_stay_text(lab):
    lab("bench", "prompts.jsonl")
    Path("notes.md").write_bytes(b"First.\r\n\r\n# Limits\r\n\r\nOne <b>bold</b>\r\nline.\r\n\r\nTwo.")
    lab("report", "--notes", "notes.md")
    assert markdown().text.endswith("Limits\nOne <b>bold</b> line.\nTwo.\nConclusions\nFirst.\n")


def test_four_traces_begin_with_a_plan_that_really_changed_and_an_end(lab):
    lab("bench", "--phase", "generate")
    rows = lab.results()
    for run in (run for row in rows for run in row["runs"].values()):
        run["reviews"] = [{"verdict": "revise", "reason": "", "after_step": 1, "plan": run["first_plan"]}]
    Path("results.json").write_text(json.dumps(rows))
    lab("report", "--traces", "traces.md")
    assert "No review in this run gave a new plan." in markdown("traces.md").text
    rows[3]["runs"]["deliberate_r3"]["reviews"][0]["plan"].reverse()  # no new plan
    rows[9]["runs"]["deliberate_r3"]["reviews"][0] |= {"plan": ["Start afresh"]}
    rows[7]["runs"]["deliberate_r2"]["reviews"][0] |= {"verdict": "end", "after_step": 99}
    Path("results.json").write_text(json.dumps(rows))
    lab("report", "--traces", "traces.md")
    opening, revised, ended, _, _ = markdown("traces.md").text.split("Trace ")
    assert "step_1: Start afresh" in revised and "<END>" in ended and "No review" not in opening


def test_traces_prefer_the_models_own_plan_and_may_come_from_a_log(lab):
    lab("bench", "prompts.jsonl", "--phase", "generate")
    run = lab.results()[0]["runs"]["deliberate_r3"] | {
        "method": "deliberate",
        "steps": ["Far " * 500 + "off."],
    }
    run["reviews"] = [{"verdict": "end", "reason": "", "after_step": 1, "plan": []}]
    runs = [
        run | {"prompt": "Stock.", "plan_source": "template"},
        run | {"prompt": "Own.", "plan_source": "model"},
    ]
    log = lab.write("log.jsonl", [{"format": 1, "settings": {}}, *({"key": "", "row": one} for one in runs)])
    assert lab("report", "-o", "out/REPORT.md", "--traces", "docs/traces.md", "--log", log).code == 0
    assert ("a", {"href": "../docs/traces.md"}) in markdown("out/REPORT.md").tags
    ended = next(one for one in markdown("docs/traces.md").text.split("Trace ") if "review: <END>" in one)
    assert all(shown in ended for shown in ("Own.", "[…]", "off.")) and len(ended) < 600
    assert "is not a --log" in lab("report", "--traces", "traces.md", "--log", "results.json").err
    assert lab("report", "--traces", log, "--log", log).code == lab("report", "--log", log).code == 2
