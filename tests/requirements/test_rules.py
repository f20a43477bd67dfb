"""Refusals, rewrites, and requirements on servers."""

import pytest
from scripted import PLAIN_SERVER, Author, scripted_decoder

from deliberate_decoding import (
    Check,
    Choice,
    Criterion,
    DeliberateDecoder,
    InvalidInputError,
    JsonSchema,
    MaxWordLength,
    Regex,
    RequirementResult,
    Text,
    Vocabulary,
)
from deliberate_decoding.core.requests import Choose
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.word_list import read_word_list


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Choice([]), "Choice"),
        (lambda: Choice(["A", 1]), "Choice"),
        (lambda: Vocabulary([" ", "..."]), "empty"),
        (lambda: Choice("A,B"), "list of options"),
        (lambda: JsonSchema({"$schema": []}), "schema"),
        (lambda: JsonSchema({"maximum": 10**400}), "schema"),
        (lambda: JsonSchema({"patternProperties": {"(a": {}}}), "unclosed group"),
        (lambda: MaxWordLength(0), "MaxWordLength"),
        (lambda: Regex("(a"), "unclosed group"),
        (lambda: Regex("(?=a)b"), "look-around"),
        (lambda: JsonSchema("{"), "not JSON"),
        (lambda: JsonSchema({"type": "text"}), "not valid at"),
        (lambda: JsonSchema({"$ref": "other.json"}), "cannot be used"),
        (lambda: JsonSchema({"type": "integer", "minimum": 5, "maximum": 1}), "minimum"),
        (lambda: Rules.of([Choice("long"), MaxWordLength(3)]), "Choice and MaxWordLength contradict"),
        (lambda: Rules.of([Vocabulary("long"), MaxWordLength(3)]), "contradict"),
        (lambda: Rules.of([Regex("[a-z]{9}"), MaxWordLength(3)]), "no text satisfies"),
        (lambda: Rules.of([JsonSchema({}), MaxWordLength(3)]), "cannot be combined"),
        (lambda: Rules.of("no commas"), "requirements must be"),
    ],
)
def test_a_bad_rule_is_refused_by_name(make, named):
    with pytest.raises(InvalidInputError, match=named):
        make()


@pytest.mark.parametrize(
    "text",
    [
        "cat\ndog\nкот\n",
        "cat, dog,кот",
        "# Dolch list, grade one\ncat # a pet, small\n  // more\ndog\n#\nкот",
        '"# Dolch list, grade one",\n#,word\n1,cat\n2,dog\n3,кот',
        "1. cat\n2. dog\n3) кот",
        "\ufeffCat;DOG\r\n\r\nкот\r\n",
        "Word\ncat\ndog\nкот",
        "Week 3 list\n\nword\ncat\ndog\nкот",
        "Week 3;;\nn;Слово;level\n1;cat;easy\n2;dog;easy\n;;\n3;кот;hard",
        "cat\t12\ndog\t7\nкот\t1",
        "sep=,\nword,level\ncat,1\ndog,2\nкот,1",
        "```csv\nword,level\ncat,1\ndog,2\nкот,1\n```",
        "Details,Values\nword,level\ncat,1\ndog,2\nкот,1",
    ],
)
def test_word_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "words.csv").write_bytes(text.encode())
    assert list(Vocabulary(read_word_list(tmp_path / "words.csv")).words) == ["cat", "dog", "кот"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda schema: {"name": "reply", "strict": True, "schema": schema},
        lambda schema: {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
        lambda schema: {"text": {"format": {"type": "json_schema", "name": "reply", "schema": schema}}},
        lambda schema: {"type": "function", "function": {"name": "reply", "parameters": schema}},
        lambda schema: {"name": "reply", "description": "A tool.", "input_schema": schema},
    ],
)
def test_a_schema_is_taken_out_of_its_wrapper(wrap):
    schema = {"properties": {"schema": {"type": "string"}}, "required": ["schema"]}
    rule = JsonSchema(wrap(schema))
    assert (rule.identity, rule.is_met("{}")) == (JsonSchema(schema).identity, False)


def test_a_list_may_hold_the_word_word(tmp_path):
    (tmp_path / "words.csv").write_text("the, of\nby, words\nan, or")
    assert len(read_word_list(tmp_path / "words.csv")) == 6


@pytest.mark.parametrize(
    ("schema", "answer", "met"),
    [
        ({"type": "string", "format": "date"}, '"next Tuesday"', False),
        ({"maximum": 1}, "NaN", False),
        ({"multipleOf": 0.01}, "19.99", True),
    ],
)
def test_the_check_of_json_agrees_with_its_mask(schema, answer, met):
    assert JsonSchema(schema).is_met(answer) == met


def writes(*drafts, judge=None):
    """Answers with each draft in turn, as it is told to write again."""

    def script(request):
        if isinstance(request, Choose) and "About that answer" in request.messages[-1].content:
            return judge(request.messages[-1].content)
        rewrites = sum("does not pass" in message.content for message in request.messages)
        return Author(drafts[min(rewrites, len(drafts) - 1)], ())(request)

    return script


def test_a_failed_check_has_the_answer_written_again_and_only_the_good_one_is_released():
    check = Check(lambda answer: "," not in answer, "No commas")
    *events, last = scripted_decoder(writes("Yes, it is.", "It is.")).stream("Is it?", requirements=[check])
    assert [event.text for event in events if isinstance(event, Text)] == ["It is."]
    assert last.result.requirements == [RequirementResult("No commas", True)]
    assert "No commas" in last.result.revisions[0].reason


def test_rewrites_are_bounded_and_an_unmet_rule_is_reported():
    result = scripted_decoder(writes("Never.", "No.", "Nope.", "4")).run(
        "Is it?", requirements=[Check(str.isdigit)]
    )
    assert (result.answer, result.requirements[0].met, len(result.revisions)) == ("Never.", False, 1)


def test_an_answer_is_written_again_twice_at_most():
    result = scripted_decoder(writes("Never.")).run("Is it?", requirements=[Check(str.isdigit)])
    assert (len(result.drafts), result.drafts[0].kept) == (5, True)


def test_a_criterion_is_judged_by_the_model_and_unchecked_when_plain():
    decoder = scripted_decoder(
        writes("Go away.", "Welcome.", judge=lambda asked: "Yes" if "Welcome" in asked else "No")
    )
    rule = Criterion("Is it polite?")
    assert decoder.decode("Hi", requirements=rule) == "Welcome."
    assert decoder.run("Hi", requirements=rule, plain=True).requirements[0].met is None


@pytest.mark.parametrize(
    ("rule", "drafts", "answer"),
    [
        (Choice("A", "B"), ("That is correct", "**B**."), "B"),
        (JsonSchema({"type": "array"}), ("Here:\n```json\n[1]\n```",), "[1]"),
        (MaxWordLength(3), ("A kitten.", "A cat."), "A cat."),
    ],
)
def test_without_a_mask_an_answer_is_checked_and_tried_again(rule, drafts, answer):
    assert scripted_decoder(writes(*drafts), PLAIN_SERVER).decode("Hi", requirements=rule) == answer


def test_a_server_is_sent_the_schema_unless_it_refuses_it(server):
    server.reply = lambda body: (400, "response_format is unknown") if "response_format" in body else "[]"
    decoder = DeliberateDecoder.from_server(server.url)
    assert decoder.decode("Hi", requirements=JsonSchema({"type": "array"}), plain=True) == "[]"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == {"type": "array"}
