"""Where the rows of a file begin and end."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding.batch.layout import Layout
from deliberate_decoding.batch.rows import read_rows

STRAY = 'id\tprompt\n1\t"To be or not\n2\tName a bird.\n3\tWho said it was 5"\n4\tName a fish.\n'
LABELLED = "Name a bird.\nName a fish.\nQuestion\tWhy is the sky blue?\nName a river.\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id, prompt\n1, "One, two"\n2, Ёж'),
        ("a.csv", '```csv\nprompt\n"One, two"\nЁж\n```'),
        ("a.csv", '\ufeffid,prompt\n1,"One, two"\n\ufeffid,prompt\n2,Ёж'),
        ("a.csv", 'Written for the test on Monday.\nid,prompt,Is it right?\n1,"One, two",\n2,Ёж,'),
        ("a.txt", 'My prompts\nid,prompt\n1,"One, two"\n2,Ёж'),
        ("a.txt", "id\tprompt\tIs it right?\n1\tOne, two\t\n2\tЁж\t"),
        ("a.txt", '[{"prompt": "One, two"}, {"prompt": "Ёж"}]'),
        ("a.jsonl", '[{"prompt": "One, two"},\n {"prompt": "Ёж"}]'),
        ("a.jsonl", '{\n "prompt": "One, two"\n}\n{\n "prompt": "Ёж"\n}'),
        ("a.jsonl", '[{"role": "user", "content": "One, two"}]\n\ufeff"Ёж"'),
        ("a.jsonl", '{"prompt": "One, two"},\n{"prompt": "Ёж"},'),
        ("a.json", '```json\n["One, two", "Ёж"]\n```\n'),
    ],
)
def test_more_ways_to_save_the_same_prompts(batch, name, text):
    run = batch(name, text)
    assert (run.code, run.asked) == (0, ["One, two", "Ёж"])


@pytest.mark.parametrize(
    "text",
    [
        LABELLED,
        "Question\tWhy is the sky blue?\nName a river.",
        "Name a bird.\nQuestion\tWhy is it so?\nQuestion\tHow is it done?",
        "Name a bird.\nSpell\tcat\nSpell\tdog",
        "Name a bird\nPrompt\tWrite\nName a river",
        "Name a bird.\nQuestion\nName a river.",
    ],
)
def test_a_line_of_text_that_holds_a_columns_name_is_a_prompt(batch, text):
    assert batch("a.txt", text).asked == text.splitlines()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", LABELLED, "line 3 looks like a header"),
        ("a.csv", "Name a bird.\nQuestion\nName a river.", "line 2 looks like a header"),
        ("a.csv", "Details,Values\nid,prompt\n1,A", "line 1 (Details, Values)"),
        ("a.csv", "\n", "has no rows"),
        ("a.tsv", STRAY, "line 2: quotes make one row"),
        ("a.csv", STRAY.replace("\t", ","), "line 2: quotes make one row"),
        ("a.csv", 'prompt;id\nA;q9\n"To be;q10\nIt was 5";q11', "line 3: quotes make one row"),
        ("a.tsv", 'id\tprompt\n1\tA\n2\t"Hi," he said.', "line 3: the row cannot be read"),
    ],
)
def test_a_table_that_is_in_doubt_is_refused_by_its_line(batch, name, text, cause):
    run = batch(name, text)
    assert (run.code, run.asked, cause in run.err) == (2, [], True)


@pytest.mark.parametrize(("quotes", "count"), [("literal", 4), ("enclose", 2)])
def test_the_caller_may_say_what_quotes_mean(batch, quotes, count):
    assert len(batch("a.tsv", STRAY, "--quotes", quotes).rows) == count


@pytest.mark.parametrize(
    ("separator", "cell"),
    [(",", "Fix this:\nHello, world"), (",", "Parse:\nname,age\nBob,3"), ("\t", "def f():\n\treturn 1")],
)
def test_a_cell_of_several_lines_may_hold_the_separator(batch, separator, cell):
    assert batch("a.csv", f'id{separator}prompt\n1{separator}"{cell}"').asked == [cell]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("Birds\nprompt\nA", "line 2 is the header"),
        ('prompt\n"To be\nIt was 5"', "line 2: quotes make one row"),
    ],
)
def test_a_guess_that_no_other_column_confirms_is_said(batch, text, remark):
    assert batch("a.csv", text).err.count(remark) == 1


def test_a_run_is_not_resumed_on_rows_that_are_numbered_otherwise(batch, tmp_path):
    batch("a.txt", "Birds\nprompt\nA\nB")
    out = tmp_path / "out.jsonl"
    out.write_text(out.read_text().splitlines(keepends=True)[0])
    run = batch("a.csv", "Birds\nprompt\nA\nB")
    assert (run.code, run.asked, "cannot resume" in run.err) == (2, [], True)


@settings(derandomize=True, deadline=None)
@given(
    prompts=st.lists(st.text('aя ,;\t"\n.').map(lambda text: f"A{text}Z"), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], [["My prompts", ""], []]]),
)
def test_prompts_survive_any_spreadsheet(tmp_path_factory, prompts, separator, quoting, line_end, title):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "prompts.csv"
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*title, ["id", "Prompt"], *enumerate(prompts)])
    path.write_bytes(text.getvalue().encode("utf-8-sig"))
    assert [row.prompt for row in read_rows(path, Layout(quotes="enclose"))] == prompts
