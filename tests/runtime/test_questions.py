from dataclasses import replace
from types import SimpleNamespace

import pytest
from driving import user

from deliberate_decoding.core.requests import Abilities, Odds
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions


def is_put_to_the_model(ask, text, shares, meanwhile=lambda: None):
    work = ask.odds_of_yes(user(text))
    if next(work, None) is None:
        return False
    meanwhile()
    with pytest.raises(StopIteration):
        work.send(Odds(shares))
    return True


def test_a_question_is_asked_once_also_in_a_later_answer():
    ask = Questions(Abilities(), Clock())
    assert is_put_to_the_model(ask, "Is it?", {"Yes": 1})
    assert not is_put_to_the_model(replace(ask, clock=Clock(5)), "Is it?", {"Yes": 1})
    assert is_put_to_the_model(ask, "Is it not?", {"Yes": 1})


def test_a_question_that_got_no_answer_is_asked_again():
    ask = Questions(Abilities(), Clock())
    assert is_put_to_the_model(ask, "Is it?", {})
    assert is_put_to_the_model(ask, "Is it?", {})


@pytest.mark.parametrize(
    ("began", "ended", "is_kept"), [(0.5, 0.6, True), (0, 0.4, False), (0.9, 1.1, False)]
)
def test_a_reply_that_a_deadline_may_have_cut_short_is_forgotten(began, ended, is_kept):
    clock = SimpleNamespace(used=began, seconds_for=lambda share: 1)
    ask = Questions(Abilities(), clock)
    is_put_to_the_model(ask, "Is it?", {"Yes": 1}, lambda: setattr(clock, "used", ended))
    assert bool(ask.known) is is_kept
