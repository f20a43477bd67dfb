"""A character replies to a strange word without the model having seen it."""

import pytest
from scripted import LOCAL, drafts, in_character, scripted_decoder

from deliberate_decoding import Character, Check
from deliberate_decoding.core.language import words
from deliberate_decoding.prompts.characters import STAND_IN
from deliberate_decoding.runtime.clock import Clock

SEEN = "I saw the word."


def reply_to(message, blind, word="phone", **options):
    """`blind(stand_in)` is the reply of a model that is not shown the word."""

    def write(request):
        return blind(request.prefix.rstrip("?")) if request.prefix else SEEN

    decoder = scripted_decoder(in_character(write, (word,), meaning=f"{word} = call"), LOCAL)
    result = decoder.run(message, **{"character": Character("Ann")} | options)
    return result, drafts(decoder.scheduler.backend)


@pytest.mark.parametrize(
    ("message", "word", "echo"),
    [
        ("What are phones for?", "phone", "Phones?"),
        ("Где купить мультиварку?", "мультиварк", "Мультиварку?"),
        ("Have you an iPhone?", "iPhone", "iPhone?"),
    ],
)
@pytest.mark.parametrize("space", ["", " "])
def test_the_model_is_not_shown_the_word_and_the_reply_echoes_it(message, word, echo, space):
    result, (request,) = reply_to(message, lambda _: f"{space}Is it a fish?", word)
    assert result.answer == f"{echo} Is it a fish?"
    assert word not in request.prefix + "".join(said.content for said in request.messages)
    assert [echo[1:-1] in revision.reason for revision in result.revisions] == [True]


@pytest.mark.parametrize("spelling", ["{}", "Zor-bel", "зорбель", "зорьба"])
def test_a_reply_ends_before_it_says_the_stand_in(spelling):
    result, _ = reply_to("What is a phone?", f" Never seen one. Is a {spelling} a fish? Tell me.".format)
    assert result.answer == "Phone? Never seen one."


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("What is a phone?", " What is a {}? Tell me."),
        ("What is a phone?", " *She frowns. She has never seen a {}.* No idea."),
        *(
            (f"My phone is dead{gap}when do you cross?", " Never seen one. A {}? I cross at dusk.")
            for gap in (", so ", ". *sighs* ", "… ", " - ", '." "', ". ¿")
        ),
    ],
)
def test_the_word_is_shown_where_ending_there_could_lose_the_answer(message, reply):
    result, _ = reply_to(message, reply.format)
    assert result.answer == SEEN
    assert [(one.way, one.kept) for one in result.drafts] == [*[("unheard", False)] * 3, ("as asked", True)]
    assert ["incomplete" in revision.reason for revision in result.revisions] == [True]


@pytest.mark.parametrize("named", ["SELECT COUNT(*) FROM table;", "for i in range(3):\n    print(i)"])
def test_more_than_a_name_is_hidden_whole_and_not_echoed(named):
    decoder = scripted_decoder(in_character(lambda _: " Speak plain.", ("(",), f"{named} = code"))
    result = decoder.run(named, character=Character("Ann"))
    [request] = drafts(decoder.scheduler.backend)
    assert (result.answer, request.messages[-1].content.split()[0]) == ("Speak plain.", STAND_IN)


def test_no_program_works_out_what_the_character_cannot():
    script = in_character(lambda _: " Speak plain.", ("√",), "√81 = root")
    script.calculates = lambda line: True
    result = scripted_decoder(script).run("√81", character=Character("Ann"))
    assert (result.answer, result.evidence) == ("Speak plain.", [])


def test_what_the_lore_speaks_of_is_not_strange():
    ann = Character("Ann", character_book=[{"keys": ["phone"], "content": "A phone is a talking shell."}])
    assert reply_to("What is a phone?", lambda _: " Eh?", character=ann)[0].answer == SEEN


@pytest.mark.parametrize("stale", ["Never heard of it.", "No idea."])
def test_a_puzzled_reply_that_was_given_before_gives_way_and_goes_on_record(stale):
    said = iter([f" {stale}", f" {stale}", " Is it a fish?"])
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": stale}]
    result, tries = reply_to([*earlier, {"role": "user", "content": "Got a phone?"}], lambda _: next(said))
    assert result.answer == "Phone? Is it a fish?"
    assert sorted((one.kept, one.text) for one in result.drafts) == [
        *[(False, f"Phone? {stale}")] * 2,
        (True, result.answer),
    ]
    assert len({one.messages[-1] for one in tries}) == len({one.sampling.seed for one in tries}) == 3


@pytest.mark.parametrize(("asked", "echo"), [("Got a phone?", ""), ("Got a phone? And ale?", "Phone? ")])
def test_an_echo_follows_an_echo_only_to_tell_what_is_strange(asked, echo):
    earlier = [{"role": "user", "content": "A car!"}, {"role": "assistant", "content": "Car? Eh."}]
    result, _ = reply_to([*earlier, {"role": "user", "content": asked}], lambda _: " Is it a fish?")
    assert result.answer == f"{echo}Is it a fish?"


def test_only_the_word_itself_is_hidden_and_in_earlier_turns_too():
    earlier = [{"role": "user", "content": "A car!"}, {"role": "assistant", "content": "Eh, a car."}]
    asked = {"role": "user", "content": "Can you carry my car to the cart?"}
    result, (request,) = reply_to([*earlier, asked], lambda _: " Carry what?", "car")
    heard = " ".join(said.content for said in request.messages)
    assert result.answer == "Car? Carry what?"
    assert [word for word in words(heard) if word.startswith("car")] == ["carry", "cart"]


@pytest.mark.parametrize(
    "limit", [{"character": Character("Ann", max_words=6)}, {"max_tokens": 8}, {"stop": "I never"}]
)
def test_a_reply_is_never_the_echo_alone(limit):
    result, _ = reply_to("What is a phone?", lambda _: "\nI never in all my days saw one.", **limit)
    assert result.answer == SEEN


def test_an_empty_blind_reply_gives_way_though_it_is_too_late_for_a_rewrite(monkeypatch):
    monkeypatch.setattr(Clock, "allows_a_rewrite", False)
    assert reply_to("phone", lambda stand_in: f" A {stand_in}?")[0].answer == SEEN


def test_an_echo_gives_way_to_a_rule():
    rule = Check(lambda reply: "?" not in reply, "Ask nothing")
    result, _ = reply_to("What is a phone?", lambda _: " Never seen one.", requirements=[rule])
    assert (result.answer, result.requirements[0].met) == (SEEN, True)


@pytest.mark.parametrize("budget", [2, 4, 6])
def test_an_echo_counts_against_the_budget(budget):
    result, _ = reply_to("What is a phone?", lambda _: " No. No idea. None at all.", max_tokens=budget)
    assert 0 < len(result.answer.split()) <= budget
