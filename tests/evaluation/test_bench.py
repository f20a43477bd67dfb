from types import SimpleNamespace

from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.evaluate import read_prompts
from deliberate_decoding.evaluation.methods import METHODS

GENERATE = ("bench", "prompts.jsonl", "--phase", "generate")


def test_the_built_in_prompts_are_fifteen_in_two_languages():
    prompts = read_prompts()
    assert len(prompts) == 15
    assert {prompt["language"] for prompt in prompts} == {"ru", "en"}


def test_with_no_arguments_four_methods_answer_the_built_in_prompts(lab):
    assert lab("bench").code == 0
    assert [row["prompt"] for row in lab.results()] == [row["prompt"] for row in read_prompts()]
    for row in lab.results():
        assert row["scores"]["scripted"].keys() == {"baseline", "told", "deliberate_r2", "deliberate_r3"}
        assert row["comparisons"]["scripted"].keys() == {"deliberate_r3 vs baseline", "deliberate_r3 vs told"}


def test_a_row_holds_every_answer_with_its_trace_and_scores(lab):
    assert lab("bench", "prompts.jsonl", *(f"--method={name}" for name in METHODS)).code == 0
    row = lab.results()[0]
    assert all(isinstance(row[name], str) for name in ("prompt", *METHODS))
    assert [row["runs"][name]["max_tokens"] for name in ("baseline", "deliberate_r3")] == [200, 300]
    assert [len(row["runs"][f"deliberate_r{rounds}"]["reviews"]) for rounds in (1, 2, 3)] == [0, 1, 2]
    scores = row["scores"]["scripted"]
    assert scores["deliberate_r3"]["coherence"] > scores["baseline"]["coherence"]
    assert row["comparisons"]["scripted"]["deliberate_r3 vs baseline"]["winner"] == "first"


def test_told_is_cut_back_to_a_whole_sentence_only_where_it_ran_out(lab):
    lab.author.text = lambda request: (
        "It is blue. " * 99 + "And so on and on" * ("sky" in request.messages[0].content)
    )
    lab(*GENERATE, "--method", "told", "--method", "plain_told")
    assert [(row["told"][-5:], row["plain_told"][-5:]) for row in lab.results()[:2]] == [
        ("blue.", "so on"),
        ("blue.",) * 2,
    ]


def test_a_timed_method_gains_nothing_from_the_questions_of_another(lab):
    lab(*GENERATE, "--method", "deliberate_r2", "--method", "deliberate_r3")
    questions = [repr(one) for one in lab.backend.requests if one not in lab.generations]
    assert questions.count(questions[0]) >= 2


def test_only_some_prompts_need_be_timed(lab):
    lab(*GENERATE, "--method", "baseline", "--timed", "1")
    assert [row["runs"]["baseline"]["seconds"] is None for row in lab.results()] == [True, False, True]


def test_timed_methods_take_turns_alone_from_an_empty_cache(lab):
    cleared = []
    lab.backend.cache = SimpleNamespace(clear=lambda: cleared.append(len(lab.backend.requests)))
    lab(*GENERATE, "--method", "baseline", "--method", "plain")
    assert [request.max_tokens for request in lab.generations[1:]] == [200, 300, 300, 200, 200, 300]
    assert (cleared, lab.backend.most_open) == ([1, 2, 3, 4, 5, 6], 1)


def test_batched_methods_claim_no_seconds(lab):
    lab(*GENERATE, "--method", "plain_told")
    assert lab.backend.most_open == 3
    assert "300 tokens" in lab.generations[0].messages[-1].content
    assert [row["runs"]["plain_told"]["seconds"] for row in lab.results()] == [None] * 3


def test_best_of_n_keeps_the_candidate_that_the_model_prefers(lab):
    lab(*GENERATE, "--method", "deliberate_r3")

    def author(request):
        if isinstance(request, Choose):
            return "Yes" if request.messages[1].content == "Sampled." else "No"
        return "Sampled." if request.sampling.temperature else "Greedy."

    lab.author = author
    lab(*GENERATE, "--method", "best_of_n")
    assert lab.results()[0]["best_of_n"] == "Sampled."


def test_a_failed_run_resumes_where_it_stopped(lab):
    lab.author = lambda request: ServerError("down") if "hills" in request.messages[-1].content else "Fine."
    assert lab(*GENERATE, "--method", "baseline").code == 1
    lab.author = lambda request: "Later."
    assert lab(*GENERATE, "--method", "baseline").code == 0
    assert [row["baseline"] for row in lab.results()] == ["Fine.", "Fine.", "Later."]


def test_a_finished_run_loads_no_model(lab):
    lab("bench", "prompts.jsonl")
    assert (lab("bench", "prompts.jsonl").code, lab.loaded) == (0, [])


def test_other_settings_are_refused(lab):
    lab(*GENERATE, "--method", "baseline")
    before = lab.results()
    outcome = lab(*GENERATE, "--step-max-tokens", 7)
    assert outcome.code == 2 and "step_max_tokens was 100 and is 7" in outcome.err
    assert lab.results() == before


def test_a_second_judge_is_added_without_generating(lab):
    lab("bench", "prompts.jsonl")
    lab("bench", "--phase", "score", "--judge-model", "other")
    assert (lab.loaded, lab.generations) == (["other"], [])
    assert list(lab.results()[0]["scores"]) == ["scripted", "other"]


def test_redoing_a_method_drops_its_judgements(lab):
    lab("bench", "prompts.jsonl")
    lab.author = lambda request: "Anew."
    lab(*GENERATE, "--redo", "baseline")
    row = lab.results()[0]
    assert (row["baseline"], list(row["comparisons"]["scripted"])) == ("Anew.", ["deliberate_r3 vs told"])
    assert row["scores"]["scripted"].keys() == {"told", "deliberate_r2", "deliberate_r3"}


def test_a_file_of_another_kind_is_not_overwritten(lab):
    lab.write("results.json", [{"mine": 1}])
    assert lab(*GENERATE).code == 2
    assert lab.results() == {"mine": 1}
