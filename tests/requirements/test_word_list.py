import pytest

from deliberate_decoding import InvalidInputError, Vocabulary
from deliberate_decoding.requirements.word_list import read_word_list


@pytest.fixture(params=["words.csv", "words.txt"])
def read(request, tmp_path):
    def words(text):
        (tmp_path / request.param).write_text(text, encoding="utf-8")
        return list(Vocabulary(read_word_list(tmp_path / request.param)).words)

    return words


@pytest.mark.parametrize(
    "text",
    [
        "lemma,pos,level\nrun,verb,A1\ncat,noun,A2",
        "Verbs\nword;meaning\nrun;to go fast, quickly, at speed\ncat;a small, furry pet",
        "| Word | Kind |\n| --- | --- |\n| run | verb |\n| cat | noun |",
        'note, word, count\n"fast, hard", run, 12\nsmall, cat, 7',
        "run,\ncat,1.5E+03",
        "Week 3 list\n\nrun\ncat",
        "```text\nrun\ncat\n```",
    ],
)
def test_only_the_words_join_the_vocabulary(read, text):
    assert read(text) == ["run", "cat"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("entry,pos,level\nrun,verb,A1\ncat,noun,A2", "has columns, as in 'entry, pos, level'"),
        ("token,count\nrun,12\ncat,7", "has columns, as in 'token, count'"),
        ("run\tlaufen\ncat\tKatze", "has columns"),
        ("run, verb\ncat, noun\ndog, noun", "has columns"),
        ("run, verb, 12\ncat, noun, 7", "has columns"),
        ("run - laufen\ncat - Katze", "has columns"),
        ("run (v.)\ncat (n.)", "has columns"),
        ('word,size\nrun,"big\ncat,small\ndog,5"', "line 2: a quote"),
    ],
)
def test_columns_that_may_not_be_words_are_refused(read, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text", ["a,b,c\nd,e", "a, b\nc, d\ne", "a b\nc\nd\ne", "a b\n\nc d\ne", "a (b)\nc\nd\ne", "a,b,c,d,e"]
)
def test_words_in_any_arrangement_are_all_kept(read, text):
    assert read(text) == list("abcde")


def test_the_word_word_among_others_is_no_header(read):
    assert read("cat\ndog\nword\nof, by") == ["cat", "dog", "word", "of", "by"]
