import json
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, is_planning, scripted_decoder
from scripted_witness import Witness

from deliberate_decoding import JsonSchema
from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.events import Text
from deliberate_decoding.prompts.extraction import MEANS
from deliberate_decoding.verifiers.extraction.fields import MOST_FIELDS, fields_of, spelled

TEXT = "Farida here. We pay 9,600 a year for half a dozen desks at 210 each, and would start on 14 March."
NO_BUDGET = {"budget": "missing"}


class Item(BaseModel):
    name: str
    price: int | None


class Address(BaseModel):
    street: str
    city: str


class Lead(BaseModel):
    name: str
    budget: int | None = None
    start: date | None = None
    seats: int | None = None
    is_keen: bool | None = None
    phone: str | None = None
    summary: str | None = None
    address: Address | None = None
    items: list[Item] = []
    currency: str = "EUR"


def lead(**values):
    return json.dumps({"name": "Farida"} | values)


def extract(script, abilities=LOCAL, text=TEXT, **options):
    decoder = scripted_decoder(script, abilities)
    return decoder.run("Extract the lead.", material=text, requirements=JsonSchema(Lead), **options)


def test_each_value_has_its_words_and_another_spelling_is_derived():
    result = extract(Witness(lead(budget=9600, start="2027-03-14", currency="EUR")))
    assert [(one.kind, one.claimed, one.found, one.passed, one.source) for one in result.evidence] == [
        ("value", 'name: "Farida"', "Farida", True, "material"),
        ("value", "budget: 9600", "9,600", True, "material"),
        ("derived", 'start: "2027-03-14"', "14 March", True, "material"),
    ]
    assert [TEXT[slice(*one.offsets)] for one in result.evidence] == ["Farida", "9,600", "14 March"]
    assert result.verified is True


@pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])
def test_a_number_that_belongs_to_something_else_becomes_null(abilities):
    script = Witness(lead(budget=9600), lead(budget=None), verdicts=NO_BUDGET)
    result = extract(script, abilities)
    assert (result.parsed, result.verified) == (Lead(name="Farida"), True)
    assert [one.reason for one in result.revisions] == ["the text does not give budget"]
    assert not any("9600" in repr(request) for request in script.questions)


def test_a_stream_never_shows_the_rejected_value():
    decoder = scripted_decoder(Witness(lead(budget=9600), lead(), verdicts=NO_BUDGET))
    events = decoder.stream(TEXT, requirements=JsonSchema(Lead))
    assert "".join(event.text for event in events if isinstance(event, Text)) == lead()


@pytest.mark.parametrize("rewrite", [lead(budget=210, seats=6), lead(), "{", ServerError("down")], ids=str)
def test_a_rewrite_that_mends_nothing_or_loses_a_value_is_not_kept(rewrite):
    own = lead(budget=9600, seats=6)
    result = extract(Witness(own, rewrite, verdicts=NO_BUDGET))
    assert (result.answer, result.verified) == (own, False)


@pytest.mark.parametrize(
    ("stated", "match", "budget", "verified"),
    [
        (0.9, 0.01, None, True),
        (0.3, 0.6, None, True),
        (0.3, 0.9, 9600, None),
        (0.9, 0.5, 9600, None),
        (0.9, 0.99, 9600, True),
    ],
)
def test_a_value_of_the_text_is_emptied_only_if_both_views_together_reject_it(
    stated, match, budget, verified
):
    verdicts = {"budget": {"stated": stated, "missing": 1 - stated}}
    script = Witness(lead(budget=9600), lead(), verdicts=verdicts)
    script.match = match
    result = extract(script)
    assert (result.parsed.budget, result.verified) == (budget, verified)


def test_the_second_view_names_the_field_itself():
    script = Witness(json.dumps({"yearly_fee": 9600}))
    scripted_decoder(script).run(TEXT, requirements=JsonSchema({"type": "object"}))
    assert "Is that the yearly fee of " in script.second_views[-1].prefix


def test_a_pick_among_the_users_options_is_no_extraction():
    result = extract(Witness(lead(budget=9600), lead(), verdicts=NO_BUDGET, extracts=False))
    assert (result.parsed.budget, result.evidence) == (9600, [])


def test_a_value_of_the_text_that_is_the_models_to_choose_is_not_emptied():
    result = extract(Witness(lead(budget=9600), lead(), verdicts=NO_BUDGET, own=["budget"]))
    assert (result.parsed.budget, result.verified) == (9600, None)


def test_a_field_is_explained_without_the_text():
    script = Witness(lead(budget=9600))
    extract(script)
    explained = [one for one in script.questions if one.messages[0].content.startswith(MEANS)]
    assert [one.prefix.rpartition("| ")[2] for one in explained] == ["budget =>", "name =>"]
    assert not any("9,600" in repr(one) for one in explained)


def test_a_value_that_stands_nowhere_needs_the_models_certainty():
    verdicts = {"seats": {"stated": 0.99, "missing": 0.01}, "is_keen": {"stated": 0.4, "missing": 0.6}}
    script = Witness(lead(seats=12, is_keen=False), lead(is_keen=False), verdicts=verdicts)
    result = extract(script)
    assert (result.parsed, result.verified) == (Lead(name="Farida", is_keen=False), None)


def test_a_made_up_phone_number_fails_whatever_the_model_says():
    assert extract(Witness(lead(phone="555 0100"), lead())).parsed.phone is None


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
@pytest.mark.parametrize(("quote", "found"), [("half a dozen", "half a dozen"), ("six desks", None)])
def test_a_derived_value_stands_with_a_quote_that_code_has_found(abilities, quote, found):
    result = extract(Witness(lead(seats=6), quotes={"seats": quote}), abilities)
    seats = result.evidence[-1]
    assert (result.parsed.seats, seats.kind, seats.found, seats.passed) == (6, "derived", found, None)
    assert result.verified is None


def test_what_is_the_models_to_write_is_not_emptied():
    script = Witness(lead(summary="A keen buyer"), lead(), verdicts={"summary": "missing"}, own=["summary"])
    assert extract(script).parsed.summary == "A keen buyer"


@pytest.mark.parametrize(("verdict", "is_keen"), [("stated", True), ("missing", None)])
def test_a_label_stands_if_the_text_gives_it(verdict, is_keen):
    script = Witness(lead(is_keen=True), lead(), verdicts={"is_keen": verdict})
    assert extract(script).parsed.is_keen is is_keen


def test_made_up_content_has_no_source_and_keeps_its_notes():
    decoder = scripted_decoder(Witness(lead(budget=5), verdicts=NO_BUDGET, extracts=False))
    result = decoder.run("Invent a lead.", requirements=JsonSchema(Lead))
    assert (result.parsed.budget, result.verified, result.evidence) == (5, None, [])
    assert is_planning(decoder.scheduler.backend.requests[0])


def test_an_extraction_that_passes_is_written_once_and_without_notes():
    script = Witness(lead())
    decoder = scripted_decoder(script)
    decoder.run(TEXT, requirements=JsonSchema(Lead))
    assert len([one for one in decoder.scheduler.backend.requests if one not in script.questions]) == 1


@pytest.mark.parametrize(("name", "verified"), [("Farida", None), ("John", False)])
def test_a_value_that_the_schema_demands_is_reported_and_not_written_again(name, verified):
    result = extract(Witness(lead(name=name), verdicts={"name": "missing"}))
    assert (result.parsed.name, result.verified, result.drafts) == (name, verified, [])


def test_nested_objects_and_items_are_emptied_where_the_schema_allows():
    desks, lamps = {"name": "desks", "price": 210}, {"name": "lamps", "price": None}
    own = lead(address={"street": "Elm Road", "city": "Leeds"}, items=[lamps, desks])
    verdicts = dict.fromkeys(["address.street", "address.city", "items.name (lamps)"], "missing")
    decoder = scripted_decoder(Witness(own, lead(items=[desks]), verdicts=verdicts))
    result = decoder.run(TEXT, requirements=JsonSchema(Lead))
    assert (result.parsed, result.verified) == (Lead(name="Farida", items=[Item(**desks)]), True)
    [rewrite] = [one for one in decoder.scheduler.backend.requests if getattr(one, "constraint", None)][1:]
    assert "does not give address, items[0]," in rewrite.messages[-1].content


def test_a_value_may_come_from_an_earlier_turn():
    turns = [("user", "Who called?"), ("assistant", "It was Farida."), ("user", "As JSON, please.")]
    messages = [{"role": role, "content": content} for role, content in turns]
    [name] = scripted_decoder(Witness(lead())).run(messages, requirements=JsonSchema(Lead)).evidence
    assert (name.source, name.offsets) == ("message 2", (7, 13))


def test_only_passages_of_a_long_text_are_read_again():
    filler, script = "Nothing to report. " * 2000, Witness(lead(budget=9600))
    result = extract(script, text=filler + TEXT + filler)
    assert result.evidence[0].offsets == (len(filler), len(filler) + len("Farida"))
    shown = script.questions[0].messages[-1].content
    assert (TEXT in shown, len(shown) < 6000) == (True, True)


def test_values_past_the_limit_are_reported_as_unchecked():
    own = lead(items=[{"name": "desks", "price": 210}] * MOST_FIELDS)
    result = extract(Witness(own), max_tokens=5000)
    assert (result.answer, result.verified, result.evidence[-1].passed) == (own, None, None)


def test_plain_decoding_checks_nothing():
    assert extract(Witness(lead(budget=9600), verdicts=NO_BUDGET), plain=True).evidence == []


def test_a_schema_tells_what_may_be_left_out():
    schema = {
        "properties": {
            "id": {"type": ["string", "null"], "description": "Its number"},
            "size": {"$ref": "#/$defs/size"},
            "at": {"prefixItems": [{}, {}]},
        },
        "required": ["id", "size", "at"],
        "$defs": {"size": {"enum": ["S", "L"]}},
    }
    fields = fields_of({"id": "A1", "size": "S", "at": [3], "more": {"a": 1}, "blank": " "}, schema)
    assert [(spelled(one.path), one.described, one.is_label, one.optional_part) for one in fields] == [
        ("id", "id (Its number)", False, ("id",)),
        ("size", "size", True, None),
        ("at[0]", "at (3)", False, None),
        ("more.a", "more.a", False, ("more", "a")),
    ]


KEYS = st.sampled_from("a type properties items prefixItems required anyOf enum const $ref $id $defs".split())  # noqa: SIM905
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["a", "null", "#", "#/a", "#/$defs/a", "#a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(DATA, st.dictionaries(KEYS, DATA))
def test_each_field_leads_to_its_value_under_any_schema(value, schema):
    for field in fields_of(value, schema):
        found = value
        for key in field.path:
            found = found[key]
        assert found == field.value


@pytest.mark.parametrize(("budget", "is_calculated"), [(9600, False), (1260, True)])
def test_only_a_number_that_the_text_lacks_is_put_to_a_program(budget, is_calculated):
    script = Witness(lead(budget=budget))
    script.calculates = lambda line: True
    assert ("calculation" in [one.kind for one in extract(script).evidence]) == is_calculated


@pytest.mark.parametrize(
    ("masks", "limit", "is_the_models"), [(True, 2, False), (True, 3, True), (False, 2, True)]
)
def test_json_that_a_mask_closed_at_the_limit_is_neither_parsed_nor_verified(masks, limit, is_the_models):
    result = extract(Witness(lead()), replace(LOCAL, masks=masks), max_tokens=limit)
    assert (result.answer, result.finish_reason) == (lead(), "length" if limit == 2 else "stop")
    assert (result.parsed, result.verified) == (
        (Lead(name="Farida"), True) if is_the_models else (None, None)
    )


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_the_last_of_many_fields_is_asked_about_too(abilities):
    given = {f"price_{number}": 210 for number in range(40)}
    script = Witness(json.dumps(given | {"budget": 9600}), json.dumps(given), verdicts=NO_BUDGET)
    rule = JsonSchema({"type": "object"})
    result = scripted_decoder(script, abilities).run(TEXT, requirements=rule, max_tokens=2000)
    assert (result.parsed, result.verified) == (given, True)
