"""A caller's own plan, and its review."""

import pytest
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, Author, drafts, scripted_decoder, tokens

from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts.planning import DOES_IT_FIT, IS_COVERED

PLAN = ["Light", "Scattering", "Sunsets"]
every_backend = pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])


def direction(request):
    return (request.prefix or request.messages[-1].content).strip().rpartition("\n")[2]


def writer(sentences):
    """Writes on the step that it is directed to, in sentences of ten tokens, and never the same one."""
    numbers = iter(range(10**6))

    def text(request):
        [step] = [step for step in PLAN if step in direction(request)]
        return " ".join(
            f"{step} has a{n} and b{n} with c{n} in d{n} today."
            for _, n in zip(range(sentences), numbers, strict=False)
        )

    return Author(text, PLAN)


@every_backend
def test_every_given_step_is_written_in_order(abilities):
    answer = scripted_decoder(writer(1), abilities).generate_with_plan("Explain the sky.", PLAN)
    assert [paragraph.split()[0] for paragraph in answer.split("\n\n")] == PLAN


def test_a_model_that_runs_on_is_held_to_each_step():
    answer = scripted_decoder(writer(20), step_max_tokens=40).generate_with_plan("Explain the sky.", PLAN)
    assert all(30 <= len(tokens(part)) <= 60 for part in answer.split("\n\n")[:-1])
    assert answer.endswith("today.")


def test_a_part_that_restates_the_text_is_rejected_and_sampled_again():
    said = "Sunlight holds every colour that we can see."
    decoder = scripted_decoder(Author(said, more=[said, "Air scatters it."]))
    assert decoder.generate_with_plan("Explain the sky.", PLAN[:2]) == f"{said}\n\nAir scatters it."
    assert [bool(request.sampling.temperature) for request in drafts(decoder.scheduler.backend)] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("reply", "plan"),
    [
        ("OK.", PLAN),
        ("Hard to say", PLAN),
        ("<END>", ["Light"]),
        ("Okay:\n[PLAN]\nstep_1: Light\nstep_2: Haze\n[GENERATE]", ["Light", "Haze"]),
    ],
)
def test_a_servers_review_never_changes_finished_steps(reply, plan):
    assert (
        scripted_decoder(lambda request: reply, PLAIN_SERVER).refined_step_plan("It shines.", PLAN, 1) == plan
    )


@pytest.mark.parametrize(
    ("replies", "plan"),
    [
        ({}, PLAN),
        ({"Scattering": IS_COVERED}, ["Light", "Haze", "Sunsets"]),
        ({"Sunsets": DOES_IT_FIT, "Haze": DOES_IT_FIT}, ["Light", "Scattering"]),
        ({"Scattering": IS_COVERED, "Sunsets": IS_COVERED}, ["Light"]),
    ],
    ids=["sound", "covered", "off subject", "all covered"],
)
def test_a_local_model_is_asked_about_each_step(replies, plan):
    """`replies` has the question that a step fails."""

    def script(request):
        if not isinstance(request, Choose):
            return " Haze\n"
        asked = request.messages[-1].content
        fails = any(f"{step}\n{question}" in asked for step, question in replies.items())
        return "Yes" if fails == (IS_COVERED in asked) else "No"

    assert scripted_decoder(script).refined_step_plan("It shines.", PLAN, 1) == plan


def test_a_step_is_held_against_the_passage_most_like_it():
    decoder = scripted_decoder(lambda request: "Yes" if DOES_IT_FIT in request.messages[-1].content else "No")
    decoder.refined_step_plan("It shines. " * 300 + "Scattering is why.", PLAN[:2], 1)
    asked = decoder.scheduler.backend.requests[0].messages[-1].content
    assert ("Scattering is why." in asked, len(asked) < 1500) == (True, True)


def test_a_step_is_never_left_inside_a_block_of_code():
    code = "```\n" + "".join(f"x{n} = {n}\n" for n in range(60)) + "```"
    answer = scripted_decoder(Author(code, more=[code, "Run it."])).generate_with_plan("Code it.", PLAN[:2])
    assert answer == f"{code}\n\nRun it."
