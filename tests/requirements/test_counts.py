"""What each check in the notation makes of an answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.prompts.reading import NONE, OTHER, REWORDING
from deliberate_decoding.requirements.counts import Bounds, Count
from deliberate_decoding.requirements.reading import notation

NESTED = "1. Oak\n   - tall\n   - old\n2. Ash"


@pytest.mark.parametrize(
    ("check", "keeps", "breaks"),
    [
        ("at most 5 characters", "Hello", "Hello!"),
        ("fewer than 3 words", "It's late", "It is late"),
        ("exactly 4 words", "你好世界", "你好"),
        ("exactly 100 words", "word " * 90, "word " * 80),
        ("2 to 3 sentences", "9. Go home now.\n10. Stay there.", "Dr. Who is here."),
        ("exactly 2 sentences", "چرا؟ نمی‌دانم.", "好。对。行。"),
        ("more than 1 paragraph", "One.\n\nTwo.", "One.\nTwo.\n\n***"),
        ("exactly 2 items", NESTED, "Oak and ash"),
        ("exactly 2 bullets", "- Oak\n  - tall\n- Ash", NESTED),
        ("exactly 2 numbered items", "**1. Oak**\n**2. Ash**", "- Oak\n- Ash"),
        ("exactly 2 sections", "# Trees\n\n## Oak\nTall.\n## Ash\nOld.", "Oak.\n\nAsh."),
        ("exactly 2 parts", "Yes.\n******\nNo.", "Run:\n```\nls\n```\nDone."),
        ("at most 1 capital word", "An OAK", "AN OAK"),
        ('exactly 2 "Tree"', "Trees and a tree", "A tree in a street"),
        ('at least 1 "delve"', "It delves", "Delving"),
        ('no "delve"', "Deliver it", "By delving"),
        ('no "качественный"', "Качели", "Из качественного дуба"),
        ('no "кот"', "Который час?", "Два кота"),
        ('no "низкая цена"', "Цена низкая", "По очень низкой цене"),
        ('no "its"', "It grows", "Its bark"),
        ('at least 1 "杭州"', "我爱杭州的湖", "我爱北京"),
        ('at least 1 "P.S."', "Bye.\nP.S. Write.", "Bye."),
        ('at least 2 "[...]"', "[name] of [town]", "[name] of []"),
        ('at least 2 "*...*"', "*Oak* and **ash**", "* Oak\n* Ash"),
        ('more than 1 letter "o"', "Oslo", "Rome"),
        ('starts with "Dear"', "**Dear** Ann", "My dear Ann"),
        ('starts with "Hi"', "Hi, Ann", "History"),
        ('ends with "Any questions?"', "So. **Any questions?**", "Any questions? No."),
        ('ends with "?"', "چرا؟", "Why? So."),
        ("each bullet has at most 2 words", "Three words here:\n- Old oak", "Old oak"),
        ('each sentence ends with "!"', "Go! Run!", "Go. Run!"),
        ('word 2 starts with "oak"', "An oak grows", "Oak"),
        ("last line has exactly 1 word", "An oak\ngrows", "Oak\ngrows tall"),
        ('one of "yes", "no"', "No.", "Nobody knows."),
    ],
)
def test_a_check_tells_answers_apart(check, keeps, breaks):
    [rule] = notation.rules_of(check)
    assert (rule.is_met(keeps), rule.is_met(breaks)) == (True, False)


@pytest.mark.parametrize(
    ("check", "keeps", "breaks"),
    [
        ('no ","', "Oak and ash", "بلوط، زبان"),
        ('no "!"', "好。", "好！"),
        ('no "a"', "Oak", "A tree"),
        ('no letter "a"', "Elm", "Oak"),
        ('no "к сожалению"', "Увы", "К сожалению, нет"),
        ('no "**"', "Oak", "**Oak**"),
        ("no digits", "Two", "۲"),
        ("no emoji", "No. 1", "Hi 🙂"),
        ("no items", "Oak.\n\nAsh.", NESTED),
        ("lowercase", "дуб", "Дуб"),
        ("each word has at most 3 letters", "An oak", "A tree"),
    ],
)
def test_a_ban_has_a_mask_that_agrees_with_it(check, keeps, breaks):
    [rule] = notation.rules_of(check)
    assert (rule.is_met(keeps), rule.is_met(breaks)) == (True, False)
    assert (matches(rule.constraint, keeps), matches(rule.constraint, breaks)) == (True, False)


@pytest.mark.parametrize(
    "check", ["other", "no words", "at least 0 lines", "5 to 3 lines", "in Elvish", 'no " "', "3 rhymes"]
)
def test_what_makes_no_sense_is_no_rule(check):
    assert notation.rules_of(check) == []


@pytest.mark.parametrize(
    ("check", "quote", "stands"),
    [
        ("at most 40 words", "بیشتر از ۴۰ کلمه نشود", True),
        ("at most 30 words", "no more than 40 words", False),
        ("at most 30 words", "thirty words", True),
        ("at most 50 words", "Скидка 10%, и не длиннее пятидесяти слов", True),
        ("at most 30 words", "twenty words", False),
        ("fewer than 9 words", "eight words at most", True),
        ("about 2000 words", "a 2,000-word essay", True),
        ('exactly 2 "BREW20"', "say BREW20 twice", True),
        ('no "sorry"', "never apologise", False),
    ],
)
def test_numbers_and_phrases_must_stand_in_the_source(check, quote, stands):
    assert notation.is_borne_out(check, quote, quote) is stands


def test_a_count_with_no_bound_is_given_the_usual_one():
    found = notation.checks_in('160 characters; one word; 4 lines; one of "a; b", "c"')
    assert found == ["at most 160 characters", "exactly 1 word", "exactly 4 lines", 'one of "a; b", "c"']


@pytest.mark.parametrize(
    ("said", "check"),
    [
        ("between 35 and 50 words", "35 to 50 words"),
        ("2-3 hashtags", "2 to 3 hashtags"),
        ('each response starts with "all the less than 2-3"', 'starts with "all the less than 2-3"'),
        ("each line has less than 9 words", "each line has fewer than 9 words"),
        ("all responses in English", "in English"),
        ("at most 18 characters per line", "each line has at most 18 characters"),
        ("all in uppercase", "uppercase"),
        ("one sentence per reply", "exactly 1 sentence"),
        ('separated by "==="', 'divided by "==="'),
    ],
)
def test_a_check_in_the_models_own_words_is_understood(said, check):
    assert notation.checks_in(said) == [check]
    assert notation.is_a_check(check)


def test_each_example_that_the_model_is_shown_would_be_accepted():
    for sentence, checks in REWORDING.turns:
        for check in set(notation.checks_in(checks)) - {NONE, OTHER}:
            assert notation.is_a_check(check), check
            assert notation.is_borne_out(check, sentence, sentence + " Mosso"), check


@given(st.from_regex(notation.CHECK, fullmatch=True), st.text(max_size=40))
def test_every_check_gives_a_verdict_on_any_text(check, text):
    for rule in notation.rules_of(check, "A request in so many English words."):
        assert rule.is_met(text) in (True, False, None)
        assert rule.complaint(text)


def test_a_ceiling_from_elsewhere_makes_no_floor_of_a_rough_length():
    rough, ceiling = Bounds(425, 575, is_rough=True), Bounds(0, 999)
    for joined in (rough & ceiling, ceiling & rough):
        assert not Count("words", joined).is_owed_more("word " * 300)
    assert Count("words", rough & Bounds(450)).is_owed_more("word " * 300)
