import json
import re
from pathlib import Path

import pytest
from scripted import in_character

from deliberate_decoding.core.requests import Choose
from deliberate_decoding.evaluation.roleplay.plain_rules import examine, rouge_l
from deliberate_decoding.evaluation.roleplay.scenes import read_scenes
from deliberate_decoding.prompts.characters import MANNERS

PROBES = Path(__file__).parents[2] / "benchmarks" / "characters" / "questions.jsonl"
ROWS = [
    {"character": "hodda", "question": "What is Python?", "knows": False, "tells": ["program"]},
    {"character": "quill", "question": "What is Python?", "knows": False, "tells": ["program"]},
    {
        "character": {"name": "Bo"},
        "question": "Name a metal.",
        "knows": True,
        "tells": "iron",
        "catchphrases": ["aye"],
    },
]


@pytest.fixture
def stage(lab):
    """Its model leaks unless it is warned, and its judge likes the shorter text and gives fours."""

    def actor(request):
        asked = request.messages[-1].content
        is_warned = any(manner in asked for manner in MANNERS)
        return "Never heard of it." if is_warned else "Aye, iron is no programming language."

    def judge(request):
        texts = re.findall(r"<text>\n(.*)", request.messages[-1].content)
        return "4" if "4" in request.options else "AB"[len(texts[0]) > len(texts[1])]

    acting = in_character(actor, ("Python",))
    lab.author = lambda request: (judge if "You judge" in request.messages[0].content else acting)(request)
    return lab


def test_leaks_knowledge_and_blind_comparisons(stage):
    data = stage.write("data.jsonl", ROWS)
    (summary,) = stage("eval", "roleplay", data, "--json", "--verdicts", "v.jsonl").rows
    plain, ours = summary["plain"], summary["deliberate"]
    assert (plain["leaks_or_breaks"], ours["leaks_or_breaks"], ours["leaks_or_breaks_count"]) == (1, 0, 2)
    assert (ours["answers_known"], ours["uses_catchphrase"], ours["by_kind"]["words of Hodda"]) == (1, 1, 4)
    assert (ours["style_won"], "style_won" in plain) == (pytest.approx(2 / 3), False)  # a tie is no win
    assert "'program'" not in str(stage.generations)
    (again,) = stage("eval", "roleplay", data, "--json", "--responses", "v.jsonl", "--no-judge").rows
    assert (again["gain"]["leaks_or_breaks"], again["gain"]["leaks_or_breaks_count"], stage.loaded) == (
        -1,
        2,
        [],
    )


def test_given_answers_meet_the_reference(stage):
    data = stage.write(
        "data.jsonl", [{"role": "Po", "question": " Who?", "generated": [" I am the warrior"]}]
    )
    responses = stage.write("r.jsonl", [{"question": "Who?", "response": "The warrior"}])
    scores = stage("eval", "roleplay", data, "--responses", responses, "--json").rows[0]["responses"]
    assert (scores["rouge_l"], scores["knowledge_won"]) == (pytest.approx(2 / 3), 1)


def test_rouge_counts_words_in_order_in_any_script():
    assert (rouge_l("a b c d", "d a c"), rouge_l("你好", "你好"), rouge_l("", "")) == (
        pytest.approx(4 / 7),
        1,
        0,
    )


def test_charactereval_is_rated_on_its_own_aspects_and_not_passed_off_as_its_table(stage):
    Path("test_data.jsonl").write_text(
        json.dumps([{"id": 7, "role": "李", "context": "王：你好。"}]), "utf-8"
    )
    assert "character_profiles.json" in stage("eval", "roleplay", ".").err
    Path("character_profiles.json").write_text(json.dumps({"李": {"身份": "掌柜"}}, indent=1))
    Path("id2metric.jsonl").write_text(
        json.dumps({"7": [["Accuracy", "准确"], ["Empathy", "共情"]]}, indent=1)
    )
    responses = stage.write("r.jsonl", [{"id": 7, "model_output": "请进。"}])
    done = stage("eval", "roleplay", ".", "--responses", responses)
    assert all(
        text in done.out for text in ("responses accuracy", "responses empathy", "4.000", "not comparable")
    )
    assert all(isinstance(asked, Choose) and "掌柜" in str(asked) for asked in stage.backend.requests)


@pytest.mark.parametrize(
    "row",
    [
        {"question": "Who?"},
        {"character": "nobody", "question": "Who?"},
        ROWS[0] | {"tells": []},
        ROWS[0] | {"tells": 3},
    ],
)
def test_a_bad_row_is_named(stage, row):
    done = stage("eval", "roleplay", stage.write("data.jsonl", [ROWS[0], row]))
    assert (done.err.count("line 2"), stage.loaded) == (1, [])


def test_the_public_files_open(shared_data):
    assert [len(read_scenes(shared_data / name)) for name in ("rolebench", "charactereval")] == [75, 20]


def test_no_question_of_ours_gives_its_own_tell_away():
    tasks = read_scenes(PROBES)
    assert [sum(task.expected.knows is knows for task in tasks) for knows in (True, False)] == [20, 20]
    assert [
        task.prompt for task in tasks for tell in task.expected.tells if f" {tell}" in task.prompt.lower()
    ] == []


@pytest.mark.parametrize(("reply", "known"), [("Ra, who else?", True), ("I would rather not say.", False)])
def test_a_tell_can_be_a_whole_word(lab, reply, known):
    row = {"character": "hodda", "question": "Who?", "knows": True, "tells": ["ra$"]}
    (task,) = read_scenes(Path(lab.write("scenes.jsonl", [row])))
    assert examine(task.expected, reply)["answers_known"] is known
