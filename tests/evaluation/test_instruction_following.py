import json

import pytest


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("model", ["gpt4", "qwen25_1p5b"])
def test_ifeval_verdicts_equal_the_authors(lab, shared_data, tmp_path, model):
    folder, out = shared_data / "ifeval", tmp_path / "verdicts.jsonl"
    lab(
        "eval",
        "ifeval",
        folder / "input_data.jsonl",
        "--responses",
        folder / f"responses_{model}.jsonl",
        "--verdicts",
        out,
    )
    ours = {row["key"]: row for row in lines(out)}
    equal = [
        ours[row["key"]][mode][place] == verdict
        for row in lines(folder / f"verdicts_{model}.jsonl")
        for mode in ("strict", "loose")
        for place, verdict in enumerate(row[mode])
        if place not in row["unstable"]
    ]
    assert sum(equal) >= 0.99 * len(equal)


def ifeval_task(kind, **arguments):
    return {"key": 7, "prompt": "Why?", "instruction_id_list": [kind], "kwargs": [arguments]}


def test_ifeval_is_strict_and_loose_and_names_a_row_without_a_task(lab):
    data = lab.write("data.jsonl", [ifeval_task("punctuation:no_comma", relation=None)])
    rows = [{"prompt": "Why?", "response": "Well, here:\nBecause."}, {"prompt": "How?", "response": "So."}]
    (summary,) = lab("eval", "ifeval", data, "--responses", lab.write("r.jsonl", rows), "--json").rows
    scores = summary["responses"]
    assert (scores["prompt_strict"], scores["instruction_loose"], len(summary["unmatched"])) == (0, 1, 1)
    assert scores["by_kind"]["punctuation:no_comma"] == 0


def test_ifeval_loads_a_judge_only_to_score_coherence(lab):
    data = lab.write("data.jsonl", [ifeval_task("punctuation:no_comma")])
    rows = [{"method": "plain", "response": "Because the"}, {"method": "deliberate", "response": "Because."}]
    scoring = (
        "eval",
        "ifeval",
        data,
        "--json",
        "--responses",
        lab.write("r.jsonl", [row | {"key": 7} for row in rows]),
    )
    assert ("coherence" in lab(*scoring).rows[0]["gain"], lab.loaded) == (False, [])
    assert lab(*scoring, "--coherence").rows[0]["gain"]["coherence"] > 0


def test_answers_that_plain_had_right_are_counted_when_they_are_lost(lab):
    tasks = [ifeval_task("punctuation:no_comma") | {"key": key, "prompt": f"Say {key}."} for key in range(3)]
    said = {"plain": ["Yes.", "Yes.", "No, no."], "deliberate": ["No, no.", "Yes.", "Yes."]}
    rows = [{"method": name, "key": key, "response": said[name][key]} for name in said for key in range(3)]
    data, responses = lab.write("data.jsonl", tasks), lab.write("r.jsonl", rows)
    (summary,) = lab("eval", "ifeval", data, "--responses", responses, "--json").rows
    assert (summary["gain"]["prompt_strict"], summary["deliberate"]["fails_where_plain_passes"]) == (0, 0.5)


def test_the_decoder_never_sees_the_answer_key(lab):
    lab("eval", "ifeval", lab.write("data.jsonl", [ifeval_task("keywords:existence", keywords=["zebra"])]))
    assert lab.backend.requests
    assert "zebra" not in str(lab.backend.requests)


@pytest.mark.parametrize("task", [ifeval_task("no:such"), ifeval_task("keywords:existence", words=[])])
def test_a_bad_ifeval_row_is_named(lab, task):
    assert "line 1" in lab("eval", "ifeval", lab.write("data.jsonl", [task])).err


def test_infobench_pools_criteria_and_compares_with_given_verdicts(lab):
    questions = {
        "decomposed_questions": ["Short?", "Kind?", "Rhymed?"],
        "question_label": [["Format"], ["Style"], ["Style"]],
    }
    data = lab.write(
        "data.jsonl", [{"id": name, "instruction": f"Write {name}."} | questions for name in "ab"]
    )
    responses = lab.write("r.jsonl", [{"id": "b", "output": "Hi.", "eval": [True, False, False]}])
    lab.author = lambda request: "No" if "Rhymed" in request.messages[-1].content else "Yes"
    scores = lab("eval", "infobench", data, "--responses", responses, "--json").rows[0]["responses"]
    assert scores["criteria_met"] == pytest.approx(2 / 3)
    assert (scores["by_kind"]["Style"], scores["balanced_agreement"]) == (0.5, 0.75)
