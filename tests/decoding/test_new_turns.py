"""A model that cannot continue its turn is asked again, and its replies must join cleanly."""

import pytest
from scripted import PLAIN_SERVER, scripted_decoder

from deliberate_decoding import Reviewed
from deliberate_decoding.decoding.plan_text import format_plan

SENTENCES = [f"Sentence a{n} has b{n} words c{n} about d{n} light e{n} here." for n in range(14)]
CODE = [f"v{n} = f({n}, a, b, c)" for n in range(24)]
ITEMS = [f"{n}. Tip number {n} is to do thing {n} well" for n in range(1, 15)]


def decoder_saying(plan, replies, reviews=(), **options):
    """The last reply is repeated for ever."""
    replies, reviews = list(replies), list(reviews)

    def script(request):
        asked = request.messages[-1].content
        if "Do not answer yet" in asked:
            return format_plan(plan)
        if "Steps left" in asked:
            return reviews.pop(0) if reviews else "OK"
        return replies.pop(0) if len(replies) > 1 else replies[0]

    return scripted_decoder(script, PLAIN_SERVER, **options)


def fenced(lines):
    return "\n".join(["```python", *lines, "```"])


@pytest.mark.parametrize(
    ("plan", "replies", "answer"),
    [
        (["Add"], ["So 12 + 13 = 26 apples."], "So 12 + 13 = 25 apples."),
        (["Code"], [fenced(CODE), f"Here is the rest:\n\n{fenced(CODE[10:])}"], fenced(CODE)),
        (["List"], ["\n".join(ITEMS), "\n".join(ITEMS[9:])], "\n".join(ITEMS)),
        (["One", "Two", "Three"], ["Paris"], "Paris"),
        (
            ["One", "Two"],
            ["It shines.", "Here is the next part:\n\nIt scatters."],
            "It shines.\n\nIt scatters.",
        ),
        (
            ["One", "Two"],
            ["Look.", f"**Step 2: Code**\n{fenced(['x'])}"],
            f"Look.\n\n**Code**\n{fenced(['x'])}",
        ),
    ],
    ids=["sum", "code", "list", "short repeat", "lead-in", "label"],
)
def test_replies_join(plan, replies, answer):
    assert decoder_saying(plan, replies).decode("Explain this, please.") == answer


@pytest.mark.parametrize("plan", [["One"], ["One", "Two", "Three"]])
def test_a_model_that_only_starts_again_is_not_asked_for_long(plan):
    decoder = decoder_saying(plan, [" ".join(SENTENCES)])
    answer = decoder.decode("Explain this, please.")
    assert " ".join(SENTENCES).startswith(" ".join(answer.split()))
    assert len(decoder.scheduler.backend.requests) < 10


def test_a_longer_plan_gets_the_reviews_that_are_left():
    review = f"Okay, here is a new plan:\n{format_plan(['B', 'C', 'D', 'E'])}"
    events = decoder_saying(["One", "Two"], SENTENCES, [review], num_rounds=4).stream("Explain this, please.")
    assert [event.verdict for event in events if isinstance(event, Reviewed)] == ["revise", "ok", "ok"]


def test_facts_do_not_decide_the_language():
    decoder = decoder_saying(["Ответ"], ["Ключ лежит под ковриком у входной двери."])
    decoder.run("Где лежит ключ?", context="The key is under the mat by the front door of the old house.")
    assert "English" not in str(decoder.scheduler.backend.requests)
