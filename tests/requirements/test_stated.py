"""The schema of rules, what each rule means, and the checks on a model's reading."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliberate_decoding import Choice, Vocabulary
from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.prompts.teaching import ARROW
from deliberate_decoding.requirements.reading.cues import kinds_spoken_of
from deliberate_decoding.requirements.reading.demands import kinds_taught
from deliberate_decoding.requirements.reading.schema import Statement, merged, read_tests, rules_of
from deliberate_decoding.requirements.reading.splitting import sentences_of
from deliberate_decoding.requirements.reading.verifying import verified
from deliberate_decoding.requirements.rules import Rules

EXAMPLES = [line.split(ARROW) for lesson in lessons.LESSONS for line in lesson.examples.splitlines()]
KINDS = {kind for lesson in lessons.LESSONS for kind in kinds_taught(lesson)}


def rules(line, quote="Repeat it.", source="Say hi.\nRepeat it."):
    return merged([rule for test in read_tests(line) for rule in rules_of(Statement(test, quote, source))])


@pytest.mark.parametrize(
    ("line", "keeps", "breaks"),
    [
        ("words < 3", "They're here", "One two three"),
        ("words == 100", "word " * 110, "word " * 120),
        ("words >= 2; words <= 3", "Раз два", "Раз"),
        ("sentences == 2", "Dr. Li came. J. Fox left!", "One. Two. Three."),
        ("lines == 2", "Roses\n\nViolets", "Roses"),
        ("paragraphs == 2", "One\nmore\n\n***\n\nTwo", "One\nTwo"),
        ("bullets == 2", "**Tips**\n* a\n- b", "* a\n*b*"),
        ("sections >= 2", "Part 1\na\n## Later\nb", "Part 1\na"),
        ("answers == 2", "Yes\n******\nNo", "Yes, no"),
        ("placeholders >= 2", "[name] at [place]", "[name] []"),
        ("highlights >= 2", "*a* and **b**", "* a\n* b"),
        ("capital_words <= 1", "GO home", "GO HOME"),
        ("word_length < 4", "a big cat", "a huge cat"),
        ("no_commas", "One; two", "一，二"),
        ("lowercase", "ёж 1", "Ёж"),
        ("uppercase", "ЁЖ 1", "ЁЖ x"),
        ("json", '{"a": 1}', "Here: {}"),
        ("quoted", '"Hi"', '"Hi" he said'),
        ("title", "Rain\nIt falls.", "It falls.\nIt stops."),
        ("repeats_request", "Say hi.\nHi!", "Hi!"),
        ('starts_with("dear")', "**Dear** all", "My dear"),
        ('ends_with("Bye.")', '"So. Bye."', "Bye. Really."),
        ('ends_with("Bye")', "So. Bye!", "Bye, then!"),
        ('paragraph_starts(2, "later")', "Now.\n\nLater on.", "Later.\n\nNow."),
        ('separator("***")', "a *** b", "a ***"),
        ("words == 3", "मुझे किताबें चाहिए", "किताबें"),
        ("words == 2", "Ста\u0301рый за\u0301мок", "за\u0301мок"),
        ("words == 2", "Good luck ❤\ufe0f 👩\u200d🍳", "Luck ❤\ufe0f"),
        ("sentences == 2", "मैं घर जाता हूँ। वह सोती है।", "मैं घर जाता हूँ।"),
        ('one_of("कम", "बहुत")', "कम है", "कमी है"),
        ('headings("Day X")', "DAY 1\nRome", "Day one"),
        ('uses("ice cream")', "Ice creams!", "nice cream"),
        ('uses("art")', "The arts", "An article"),
        ('postscript("PS")', "Hi\nPS: Bye", "It helps"),
        ("sentences == 1", "It stands in St. Louis.", "It stands. It is tall."),
        ('avoids("cat")', "A catalogue", "A Cat's hat"),
        ('avoids("love")', "A glove", "❤\ufe0fLove"),
        ('uses("कम")', "❤\ufe0fकम", "हुकम"),
        ('one_of("yes", "no")', "✔\ufe0fYes", "Eyes"),
        ('times("e") == 0', "A cat", "Eggs"),
        ('times("!") >= 2', "Go! Go!", "Go!"),
        ('one_of("yes", "no")', "No, since it is a mammal.", "Nobody knows"),
        ('postscript("P.P.S")', "Hi\np.p.s. Bye", "Hi\nP.S. Bye"),
        (
            'language("de")',
            "Der Hund schläft den ganzen Tag im Garten.",
            "The dog sleeps in the garden all day long.",
        ),
    ],
)
def test_a_rule_means_what_a_person_means_and_its_mask_agrees(line, keeps, breaks):
    [rule] = rules(line)
    assert (rule.is_met(keeps), rule.is_met(breaks)) == (True, False)
    if rule.constraint:
        assert (matches(rule.constraint, keeps), matches(rule.constraint, breaks)) == (True, False)


@pytest.mark.parametrize(
    "line",
    [
        "none",
        "words < 1",
        "words >= 0",
        "word_length >= 3",
        'language("xx")',
        'uses(" ")',
        "colour == 3",
        "jsonp",
    ],
)
def test_a_test_that_makes_no_sense_gives_no_rule(line):
    assert rules(line) == []


def test_the_quote_tells_a_letter_from_a_word():
    [word], [letter] = rules('avoids("a")', 'Not the word "a".'), rules('avoids("A")', 'Not the letter "A".')
    assert (word.is_met("The cat"), letter.is_met("The cat")) == (True, False)


def test_of_two_bounds_that_cannot_both_hold_the_later_stands():
    assert [rule.text for rule in rules("words < 50; words >= 200")] == ["Write at least 200 words"]


@pytest.mark.parametrize(("sentence", "line"), EXAMPLES)
def test_every_example_that_the_model_is_shown_passes_our_own_checks(sentence, line):
    tests = list(read_tests(line))
    assert bool(tests) == (line != " none")
    assert {test.name for test in tests} <= kinds_spoken_of(sentence)
    assert list(verified(tests, sentence, sentence)) == tests


@pytest.mark.parametrize(
    ("quote", "line", "kept"),
    [
        ("Use under 200 words.", "words < 200; words == 4", ["words"]),
        ("Не больше 1 000 слов.", "words <= 1000", ["words"]),
        ("Use the word tea 3 times.", 'words >= 3; times("tea") >= 3', ["times"]),
        ("Highlight two sections.", "sections == 2; highlights >= 2", ["highlights"]),
        ("Open with the word Later.", 'uses("later"); starts_with("Later")', ["starts_with"]),
        ("Give five tips, each under 10 words.", "words < 10", []),
        ("Write a story set in Japan.", 'language("ja")', []),
        ("Label them in bold, as **Day 1** and **Day 2**.", 'headings("Day")', ["headings"]),
        ("Ответь по-японски.", 'language("ja")', ["language"]),
        ("End with a joke.", 'ends_with("See you soon.")', []),
    ],
)
def test_what_the_quote_does_not_say_is_dropped(quote, line, kept):
    assert [test.name for test in verified(list(read_tests(line)), quote, quote)] == kept


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("No capital letters.", "lowercase"),
        ("Never use any lowercase letters.", "uppercase"),
        ("Пиши строчными буквами.", "lowercase"),
        ("Use all caps.", "uppercase"),
        ("Not one word of what you write may have small letters.", "uppercase"),
    ],
)
def test_a_letter_case_cannot_be_read_the_wrong_way_round(sentence, kind):
    assert kinds_spoken_of(sentence) & {"lowercase", "uppercase"} == {kind}


@pytest.mark.parametrize(
    ("quote", "line", "meant"),
    [
        ("Не более 50 слов.", "words < 50", "words <= 50"),
        ("Under 50 words.", "words < 50", "words < 50"),
        ("Never use more than five sentences.", "sentences > 3", "sentences <= 5"),
        ("You get 35 words, tops.", "words == 35", "words <= 35"),
        ("Between 4 and 6 lines.", "lines == 4", "lines >= 4; lines <= 6"),
        ("От 80 до 100 слов.", "words ~ 90", "words >= 80; words <= 100"),
        ("Under 200 words is too little, so give me 200 or more.", "words >= 200", "words >= 200"),
        ("Уложись в один абзац.", "paragraphs == 1", "paragraphs == 1"),
        ('Mention "speed" at least twice.', 'uses("speed")', 'times("speed") >= 2'),
        ("Put asterisks around the names.", 'uses("asterisks")', "none"),
        ('Use "oak" and a name such as <<Rain>>.', 'uses("oak", "<<Rain>>")', 'uses("oak")'),
        ("Use bullets like: * one", 'uses("*")', "none"),
        ('Include "!" and "Sam".', 'uses("!", "Sam")', 'uses("!", "Sam")'),
        ("Each version must have 7 sections.", "sections == 7", "none"),
        ("Write 4 paragraphs each set apart.", "paragraphs == 4", "paragraphs == 4"),
        ("Start each part anew, and keep the whole under 9 lines.", "lines < 9", "lines < 9"),
        ("Give two scenes, split by 6 stars: ******", "answers == 2", "answers == 2"),
        ("Split the stanzas with 3 asterisks.", "paragraphs == 3", "none"),
        ("Set them apart by two new lines.", "lines == 2", "none"),
        ("Use the letter n at least 3 times.", 'uses("n") >= 3', 'times("n") >= 3'),
        ('Write on snow and include "brr".', 'uses("snow", "brr")', 'uses("brr")'),
        ('Include "brr".', 'includes("brr")', 'uses("brr")'),
        ("Больше 70 слов нельзя.", "words > 70", "words <= 70"),
        ("Put every letter in capitals, 15 words max.", "word_length <= 15", "none"),
        ("Sum up chess and stress three terms using *stars*.", 'uses("chess", "*stars*")', "none"),
        ("Not a single word may be in lower case.", "words == 1", "none"),
        ("The site rejects anything under 80 words.", "words < 80", "words >= 80"),
        ("Three words in caps is the ceiling.", "capital_words >= 3", "capital_words <= 3"),
        ("Highlight at least 12 sections.", "sections >= 12", "highlights >= 12"),
        ("Draw 4 stars and italicise at least four phrases.", "highlights == 4", "highlights >= 4"),
        ("Start paragraph 2 with the word green.", "words == 2; paragraphs == 2", "none"),
        ("Tack a PS on.", 'postscript("PS: Feed him.")', "postscript"),
    ],
)
def test_the_quote_and_not_the_model_sets_a_number_and_its_bound(quote, line, meant):
    tests = verified(list(read_tests(line)), quote, quote)
    found = merged([rule for test in tests for rule in rules_of(Statement(test, quote, quote))])
    assert [rule.text for rule in found] == [rule.text for rule in rules(meant)]


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("List the partners and their capital shares.", "uppercase"),
        ("Write a debate, highlighting what the two sides fear.", "highlights >= 2"),
        ("Give the dates, separated by commas.", "no_commas"),
        ("Перечисли даты через запятую.", "no_commas"),
        ("Pick a good title for this poem.", "title"),
        ("Make a table with the columns Title and Year.", "title"),
        ("Plan a 5-day trip with lunch and dinner options.", "answers == 5"),
        ("Write one greeting in Dutch and one in Polish.", 'language("nl"); language("pl")'),
        ("Say whether it is a fish or a whale.", 'one_of("a fish or a whale")'),
        ('Find the address in the "Contact" page.', 'uses("Contact")'),
        ("Each card should contain a term, followed by its meaning.", 'uses("meaning")'),
        ("End with a summary of the points.", 'ends_with("a summary of the points")'),
        ("The first page covers: fees.", 'starts_with("The first page covers")'),
        ('Start each tip with "Tip".', 'starts_with("Tip")'),
        ("Write 6 two-sentence reviews.", "sentences == 2"),
        ("Write 6 two-sentence reviews.", "sentences == 6"),
        ("Fit it to the job opening: Skills come first.", 'starts_with("Skills")'),
        ("Write three 50-word paragraphs.", "words == 50"),
        ("Describe the grammar of the Polish language.", 'language("pl")'),
        ("Say oak 2 times, and highlight words like *this*.", 'times("*this*") >= 2'),
        ("Highlight 2 titles, as in *my key point 1* and *my key point 2*.", 'headings("Point")'),
        ("Make a quiz, with each question having 4 possible answers.", "answers == 4"),
        ('On the map, "S" marks the starting point.', 'starts_with("S")'),
        ("A password should not have 3 digits in a row.", 'avoids("3 digits")'),
        ("Add short captions (10-20 words).", "words >= 10; words <= 20"),
        ("Then sum it up in one sentence.", "sentences == 1"),
        ("Затем подведи итог одним предложением.", "sentences == 1"),
        ("The introduction must be under 40 words.", "words < 40"),
        ("Include a summary of at most 30 words.", "words <= 30"),
        ("Use five different words for red.", "words == 5"),
    ],
)
def test_a_word_in_another_sense_or_a_rule_for_one_part_binds_nothing(quote, line):
    spoken_of = [test for test in read_tests(line) if test.name in kinds_spoken_of(quote)]
    assert list(verified(spoken_of, quote, quote)) == []


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("Write three 50-word paragraphs.", "paragraphs == 3"),
        ("Write 3 100-word paragraphs.", "paragraphs == 3"),
        ("Write one 50-word paragraph.", "words == 50"),
        ("Write a 5 paragraph 500 word essay.", "words == 500"),
        ("Finally, keep it under 100 words.", "words < 100"),
        ("After reading the text, summarize it in 50 words.", "words == 50"),
        ("Next week I have an exam, so explain tides in 100 words.", "words == 100"),
        ("После прочтения перескажи текст в 3 предложениях.", "sentences == 3"),
        ("Keep every answer under 50 words.", "words < 50"),
        ("Explain why every child should read in 500 words.", "words == 500"),
        ("The final essay should be at least 800 words.", "words >= 800"),
        ("The essay should include a minimum of 500 words.", "words >= 500"),
        ("Provide travel tips (300 words).", "words == 300"),
        ("Write 5 different sentences about cats.", "sentences == 5"),
        ("Use these words:\n- apple\n- pear", 'uses("apple", "pear")'),
        ("Use these words:\n1. apple\n2. pear", 'uses("apple", "pear")'),
        ("Use the words apple; pear,plum.", 'uses("apple", "pear", "plum")'),
        ("Include 'apple' and 'pear' in your answer.", 'uses("apple", "pear")'),
        ("Use the word **apple**.", 'uses("apple")'),
        ("Put these words in your story - apple, pear.", 'uses("apple", "pear")'),
        ('End every response with "Anything else?"', 'ends_with("Anything else?")'),
        ("Каждый ответ заканчивай фразой «Удачи!»", 'ends_with("Удачи!")'),
        ('Describe each planet and end with "That is all."', 'ends_with("That is all.")'),
        ("Start with 'once upon a time'.", 'starts_with("once upon a time")'),
        ("Your first word should be hello.", 'starts_with("hello")'),
        ("The words oak and ash cannot be in it.", 'avoids("oak", "ash")'),
        ('Put "Bye" at the very end.', 'ends_with("Bye")'),
        ("Title your essay.", "title"),
        ("Give the essay a catchy and memorable title.", "title"),
        ("Don't forget the title.", "title"),
        ("Write in CAPITAL ENGLISH LETTERS.", "uppercase"),
    ],
)
def test_a_rule_for_the_whole_answer_stands_however_it_is_put(message, line):
    (quote,), tests = sentences_of(message), list(read_tests(line))
    assert tests[0].name in kinds_spoken_of(quote)
    assert list(verified(tests, quote, quote)) == tests


def test_a_bound_that_the_sentence_leaves_open_allows_its_own_number():
    quote = "Use only 10 words."
    assert list(verified(list(read_tests("words < 10")), quote, quote)) == list(read_tests("words <= 10"))


def test_a_request_to_repeat_starts_after_the_blank_line():
    (rule,) = rules("repeats_request", source="Repeat it.\nSay nothing first.\n\nName a dog.")
    assert rule.request == "Name a dog."


def test_a_refused_language_is_not_asked_for():
    quote, tests = "Answer in French, not in English.", list(read_tests('language("fr"); language("en")'))
    assert list(verified(tests, quote, quote)) == tests[:1]


def test_the_number_of_a_list_item_is_no_amount():
    assert sentences_of("1. Add a section on fees.\n2) Be kind.") == ["Add a section on fees.", "Be kind."]


def test_a_language_within_a_name_is_no_language_to_write_in():
    assert kinds_spoken_of("In the Italian Renaissance, art changed.") == set()
    assert kinds_spoken_of("Answer in Italian, please.") == {"language"}


def test_a_long_quotation_states_no_rule():
    quoted = '"We work closely with the team, and will finish with no commas at all. Thanks."'
    assert kinds_spoken_of(f"Improve this: {quoted}") == set()
    assert "ends_with" in kinds_spoken_of(f"End with {quoted}")


def test_a_message_is_cut_into_sentences_with_quotes_and_lists_kept_whole():
    message = 'Say "Hi. Bye." now. Use e.g. verse\nand rhyme.\nChoose from:\nYes.\nNo.'
    assert sentences_of(message) == [
        'Say "Hi. Bye." now.',
        "Use e.g. verse and rhyme.",
        "Choose from: Yes. | No.",
    ]


def test_the_middle_of_a_long_message_is_not_read():
    found = sentences_of(" ".join(f"Line {number} ends." for number in range(1000)))
    assert (len(found), found[0], found[-1]) == (20, "Line 0 ends.", "Line 999 ends.")


def masked(given, found):
    return Rules.of(given).with_stated(found, may_mask=lambda _: True).laid_out(found).with_masks(found)


def test_a_read_rule_that_the_mask_cannot_take_is_only_checked():
    given_rules = masked([Vocabulary("cat dog")], rules("json; lowercase"))
    assert [rule.text for rule in given_rules.masked][1:] == ["Write everything in lower-case letters"]
    assert len(given_rules.requirements) == 3
    assert masked([Choice("a", "b")], rules("uppercase")).constraint.choices


PIECES = [
    "words",
    "times",
    "uses",
    "avoids",
    "title",
    "language",
    "paragraph_starts",
    "headings",
    "(",
    ")",
    '"',
]
PIECES += [" < ", " == ", " ~ ", "0", "12", "; ", ", ", "]", "\\", "ß", " ", "en", "\n"]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), st.text())
def test_no_reply_of_a_model_and_no_message_raises(line, message):
    found = rules(line, message, message)
    assert all(rule.is_met(message) in (True, False, None) for rule in found)
    assert len(masked([], found).stated) == len(found)
    assert all(sentence.strip() for sentence in sentences_of(message))
    assert {test.name for test in verified(list(read_tests(line)), message, message)} <= KINDS


@pytest.mark.parametrize(("what", "holding"), [("苹果", "我喜欢苹果汁。"), ("...", "Well... fine.")])
def test_what_is_no_spaced_word_is_barred_anywhere(what, holding):
    [rule] = rules(f'avoids("{what}")', f'Never use "{what}".')
    assert (rule.is_met(holding), rule.is_met(holding.replace(what, ""))) == (False, True)


@pytest.mark.parametrize("text", ["Prof. Lee teaches it.", "It is approx. 5 km away.", "Это проф. Иванов."])
def test_an_abbreviation_ends_no_sentence(text):
    [rule] = rules("sentences == 1")
    assert (rule.is_met(text), rule.is_met(f"No. {text}")) == (True, False)


@pytest.mark.parametrize(
    ("quote", "text"), [('End with "Bye now".', "Bye now"), ('End with "Bye now."', "Bye now.")]
)
def test_the_quotation_marks_settle_whether_a_phrase_has_a_full_stop(quote, text):
    assert [test.texts for test in verified(read_tests('ends_with("Bye now.")'), quote, quote)] == [(text,)]
