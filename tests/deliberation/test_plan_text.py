import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.deliberation.plan_text import format_plan, is_closed, parse_plan

STEPS = ["Find the speed", "Divide"]
WORDS = st.sampled_from(["tides", "Луна", "causes", "3D", "why", "原因", "cost/benefit", "(briefly)"])
PLANS = st.lists(st.lists(WORDS, min_size=1, max_size=5).map(" ".join), min_size=1, max_size=12, unique=True)
LABELS = ["step_{}: ", "Step {}: ", "**Step {}:** ", "{}. ", "{}) ", "**{}.** ", "Шаг {}: ", "- ", "  {}. "]


@pytest.mark.parametrize(
    "text",
    [
        "[PLAN]\nstep_1: Find the speed\nstep_2: Divide\n[GENERATE]",
        "[PLAN] step_1: Find the speed step_2: Divide [GENERATE]",
        "[plan]\r\nSTEP_1: Find the speed\r\n\r\nSTEP_2: Divide\r\n",
        "Sure! Here is my plan:\n\n1. Find the speed\n2. Divide\n\nShall I go on?",
        "<think>\n1. Not this\n</think>\n1) Find the speed\n2) Divide",
        "1. **Find the speed**:\n   - add both\n   1. in km/h\n2. **Divide**",
        "第一步：Find the speed\n第二步：Divide",
        "### Step 1\nFind the speed\n### Step 2\nDivide",
        "* Find the speed\n* Divide\n* Divide",
        "step_1: Find the speed\nstep_2: Divide\n[GENERATE]\n1. The answer begins",
    ],
)
def test_plans_as_models_write_them(text):
    assert parse_plan(text) == STEPS


@pytest.mark.parametrize("text", ["", "Paris.", "[PLAN]\n[GENERATE]", "step_1: ...", "<think>\n1. Musing"])
def test_no_plan(text):
    assert parse_plan(text) == []


def test_a_last_line_that_was_cut_off_is_left_out():
    assert parse_plan("1. Find the speed\n2. Divide\n3. And th", cut_off=True) == STEPS


def test_a_marker_inside_a_think_block_closes_nothing():
    assert not is_closed("<think>I end with\n[GENERATE]")


@given(PLANS)
def test_our_format_round_trips(steps):
    assert parse_plan(format_plan(steps)) == steps


@given(PLANS, st.sampled_from(LABELS), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_the_style_of_numbering_does_not_matter(steps, label, line_end):
    assert parse_plan(line_end.join(label.format(n) + step for n, step in enumerate(steps, 1))) == steps


@given(st.text("1.)-*#\n step_:[]PLANшаг第步<>/"), st.booleans())
def test_any_text_gives_steps_of_one_line(text, cut_off):
    assert all(step.strip() and "\n" not in step for step in parse_plan(text, cut_off=cut_off))
