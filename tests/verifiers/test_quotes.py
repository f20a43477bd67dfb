"""An answer or a summary is held to its document."""

import pytest
from scripted import CONTINUING_SERVER, LOCAL, PLAIN_SERVER, scripted_decoder
from scripted_librarian import LEASE, Librarian

from deliberate_decoding import Text
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.verifiers.sources.particulars import is_worked_out, stray_capitals, stray_figures

QUESTIONS = "What is the deposit? Can I keep a cat?"
DEPOSIT, GUESS, GAP = "The deposit comes to £1,325.", "Cats are probably banned.", "The lease does not say."


def quotes(result, text=LEASE):
    return [(text[slice(*one.offsets)], one.found) for one in result.evidence if one.offsets]


@pytest.mark.parametrize("abilities", [LOCAL, CONTINUING_SERVER, PLAIN_SERVER])
def test_an_answer_that_is_borne_out_stands_with_its_quotes(abilities):
    answer = f"Here is what I found:\n\n1. What is the deposit? {DEPOSIT}\n2. Report repairs to Mr Okafor."
    result = scripted_decoder(Librarian(answer, "Another."), abilities).run(QUESTIONS, material=LEASE)
    assert (result.answer, result.verified) == (answer, True)
    assert quotes(result) == [
        (one, one) for one in ("The deposit is £1,325.", "Repairs are reported to Mr Okafor.")
    ]


def test_offsets_count_within_the_message_that_holds_the_document():
    message = f"How much does the deposit come to?\n\n{LEASE}"
    result = scripted_decoder(Librarian(DEPOSIT)).run(message, system="Be kind.")
    assert quotes(result, message) == [("The deposit is £1,325.",) * 2]
    assert result.evidence[0].source == "message 1"


def test_a_sentence_may_rest_on_two_quotes():
    answer = "Smoking is not allowed, and water is included."
    result = scripted_decoder(Librarian(answer)).run(QUESTIONS, material=LEASE)
    assert {one.found for one in result.evidence} == {
        "Smoking is not allowed in the building.",
        "Water is included in the rent.",
    }


@pytest.mark.parametrize(("points", "found"), [("Smoking is not allowed", "Smoking"), ("Ничего", None)])
def test_where_no_words_are_shared_the_model_points_and_code_finds_the_sentence(points, found):
    result = scripted_decoder(Librarian("Курить нельзя.", points=points)).run("Можно курить?", material=LEASE)
    assert [one.found and one.found.split()[0] for one in result.evidence] == [found]
    assert result.verified is (True if found else None)


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER])
def test_a_guess_gives_way_to_a_decline_and_is_never_shown(abilities):
    script = Librarian(f"{DEPOSIT} {GUESS}", f"{DEPOSIT} {GAP}", unsaid=["banned"])
    *events, last = scripted_decoder(script, abilities).stream(QUESTIONS, material=LEASE)
    assert "".join(event.text for event in events if isinstance(event, Text)) == f"{DEPOSIT} {GAP}"
    assert [(one.kind, one.passed) for one in last.result.evidence] == [("quote", True), ("coverage", None)]
    assert last.result.verified is None
    assert (DEPOSIT in script.written_from[1], GUESS in script.written_from[1]) == (True, False)


@pytest.mark.parametrize(("ending", "stands"), [("so cats are banned", False), ("as far as cats go", True)])
def test_a_decline_may_not_end_in_a_guess(ending, stands):
    own = f"The lease does not say, {ending}."
    result = scripted_decoder(Librarian(own, GAP, points="Nothing")).run(QUESTIONS, material=LEASE)
    assert result.answer == (own if stands else GAP)


@pytest.mark.parametrize("repair", [f"{DEPOSIT} Dogs are banned.", GAP])
def test_a_repair_that_is_no_better_is_dropped_and_the_doubt_is_reported(repair):
    script = Librarian(f"{DEPOSIT} {GUESS}", repair, unsaid=["banned"])
    result = scripted_decoder(script).run(QUESTIONS, material=LEASE)
    assert (result.answer, result.verified) == (f"{DEPOSIT} {GUESS}", False)
    assert result.evidence[-1].found == f'the source does not say "{GUESS}"'


@pytest.mark.parametrize(
    ("wrong", "stray"),
    [
        ("The deposit is £1,352.", "1,352"),
        ("Marcus takes repairs.", "Marcus"),
        ("It begins on 1 May.", "1 May"),
    ],
)
def test_a_number_a_name_or_a_date_that_nobody_gave_fails_whatever_the_model_says(wrong, stray):
    result = scripted_decoder(Librarian(wrong, names=["Marcus"])).run(QUESTIONS, material=LEASE)
    assert (result.verified, result.evidence[0].found) == (False, f"the source has no {stray}")


@pytest.mark.parametrize(("repair", "is_kept"), [("Repairs are reported to Mr Okafor.", True), (GAP, False)])
def test_an_added_name_is_no_reason_to_decline(repair, is_kept):
    own = "Repairs are reported to Mr Marcus Okafor."
    script = Librarian(own, repair, names=["Marcus"])
    result = scripted_decoder(script).run("Who takes repairs?", material=LEASE)
    assert (result.answer, result.verified) == (repair if is_kept else own, is_kept)
    assert "does not say" not in script.written_from[1]


def test_a_number_that_is_worked_out_is_no_failure_and_no_proof():
    answer = "Rent a month and the deposit are £2,475."
    result = scripted_decoder(Librarian(answer, "Another.")).run(QUESTIONS, material=LEASE)
    assert (result.answer, result.verified) == (answer, None)


def test_a_summary_streams_up_to_its_first_stray_and_goes_on_from_there():
    script = Librarian("Maren Voss is the tenant. Rent is £999.", "Rent is £1,150.", purpose="summary")
    result = scripted_decoder(script).run("Sum it up.", material=LEASE)
    assert result.answer.split() == ["Maren", "Voss", "is", "the", "tenant.", "Rent", "is", "£1,150."]
    assert "Maren Voss is the tenant." in script.written_from[1]
    assert (len(quotes(result)), result.verified) == (2, None)


@pytest.mark.parametrize(
    ("knows", "given"),
    [
        ({"purpose": say.EDIT}, {"prompt": QUESTIONS, "material": LEASE}),
        ({"purpose": say.OPINION}, {"prompt": QUESTIONS, "material": LEASE}),
        ({"genre": say.CODE}, {"prompt": QUESTIONS, "material": LEASE}),
        ({"genre": "chat"}, {"prompt": f"{LEASE} {QUESTIONS}"}),
        ({"is_on_it": False}, {"prompt": QUESTIONS, "system": LEASE}),
    ],
)
def test_other_requests_are_not_held_to_the_text(knows, given):
    result = scripted_decoder(Librarian(GUESS, GAP, unsaid=["banned"], **knows)).run(**given)
    assert (result.answer, result.evidence) == (GUESS, [])


@pytest.mark.parametrize(("opinion", "is_held"), [(0.7, True), (0.9, False)])
def test_a_question_is_held_to_the_text_unless_it_surely_asks_for_advice(opinion, is_held):
    script, odds = Librarian(DEPOSIT), {" opinion": opinion, " fact": 1 - opinion}
    decoder = scripted_decoder(lambda one: odds if one.messages[0].content == say.PURPOSE else script(one))
    assert bool(decoder.run(QUESTIONS, material=LEASE).evidence) is is_held


def test_a_request_without_a_text_pays_nothing():
    decoder = scripted_decoder(Librarian(GUESS))
    decoder.run(QUESTIONS)
    assert not {say.GENRE, say.PURPOSE} & {
        one.messages[0].content for one in decoder.scheduler.backend.requests
    }


def test_a_repair_may_not_decline_more_than_what_failed():
    own = f"{DEPOSIT} Water is included in the rent. {GUESS}"
    script = Librarian(own, f"{DEPOSIT} The lease does not say who pays for water. {GAP}", unsaid=["banned"])
    assert scripted_decoder(script).run(QUESTIONS, material=LEASE).answer == own


@pytest.mark.parametrize(
    ("program", "answer", "strays"),
    [
        ("print(3 * 1150 + 1325 * 2)", "It is £6,100. A cat costs £777.", ["the source has no 777"]),
        ("print(date(2025, 9, 1) + timedelta(days=46))", "It is due on 17 October.", []),
    ],
)
def test_a_calculation_accounts_only_for_its_own_values(program, answer, strays):
    script = Librarian(answer)

    def reply(request):
        return f"{program}\n```" if "```" in request.prefix else script(request)

    reply.calculates = lambda line: True
    result = scripted_decoder(reply).run("What is due, and when? Can I keep a cat?", material=LEASE)
    assert [one.found for one in result.evidence if one.kind == "quote" and one.passed is False] == strays


def test_a_number_that_is_looked_up_needs_no_program():
    script = Librarian(DEPOSIT)
    script.calculates = lambda line: True
    decoder = scripted_decoder(script)
    assert decoder.run("How much is the deposit?", material=LEASE).verified is True
    assert not any("```" in request.prefix for request in decoder.scheduler.backend.requests)


def test_a_calculation_and_a_decline_stand_in_one_answer():
    script = Librarian(
        f"It is £3,540. {GUESS}", f"It is £3,450. {GUESS}", f"It is £3,450. {GAP}", unsaid=["banned"]
    )

    def reply(request):
        return "total = 3 * 1150\nprint(total)\n```" if "```" in request.prefix else script(request)

    reply.calculates = lambda line: True
    result = scripted_decoder(reply).run("What is the rent for 3 months? Can I keep a cat?", material=LEASE)
    assert result.answer == f"It is £3,450. {GAP}"
    assert "3 × 1150" in script.written_from[-1]


@pytest.mark.parametrize(
    ("sentence", "source", "locale", "strays"),
    [
        ("It costs 12,000,000 for 4 months.", "12 million, for four months", "en", []),
        ("Стоит 4900 рублей, 1,5 часа.", "4 900 рублей за 1.5 часа", "ru", []),
        ("Use 3.2.1 from 6:00 or 7:30.", "3.2.1 opens at 6 am and 07:30", "en", []),
        ("From 9 May, or May 12th.", "9 to 12 May", "en", []),
        ("There are 3 main reasons.", "It has three causes.", "en", []),
        ("Those under 12 may come.", "Free below 12 years.", "en", []),
        ("It opens on 12 May.", "we open 12 may", "en", []),
        ("It opens on 3 May.", "It has 3 main halls.", "en", ["3 May"]),
        (
            "Срок — 16 апреля.",
            "16 августа, а до того было собрание, которое прошло 9 апреля",
            "ru",
            ["16 апреля"],
        ),
        ("It rose 18% in 2024.", "It rose 8% in 2023.", "en", ["18", "2024"]),
    ],
)
def test_a_figure_is_found_in_any_usual_spelling(sentence, source, locale, strays):
    assert stray_figures(sentence, source, locale) == strays


def test_a_name_is_found_in_any_case_and_is_not_looked_for_in_another_script():
    source = "Группу ведёт Ирина Лаптева из Казани."
    assert stray_capitals("Ирине Лаптевой и Олегу, Irina", source, "ru") == ["Олегу"]


@pytest.mark.parametrize(("figure", "is_so"), [("7", True), ("20", True), ("77", True), ("55", False)])
def test_a_figure_may_be_one_step_from_the_given_ones(figure, is_so):
    assert is_worked_out(figure, "from 35 to 42", "en") is is_so


def test_a_text_between_a_lead_in_and_a_question_is_judged_by_its_own_words():
    decoder = scripted_decoder(Librarian(DEPOSIT))
    decoder.run(
        f"My landlord sent me all of this today, and I am lost:\n\n{LEASE}\n\n{QUESTIONS} I need to know."
    )
    [asked] = [one for one in decoder.scheduler.backend.requests if one.messages[0].content == say.GENRE]
    assert asked.prefix.startswith("The tenant of flat 4B")


def test_the_last_of_many_sentences_is_judged_too():
    own = " ".join(
        [
            *(f"Water is included, {letter * 3}." for letter in "abcdefghijklmnopqrstuvwxyz"),
            "Cats are banned.",
        ]
    )
    result = scripted_decoder(Librarian(own, unsaid=["banned"])).run(QUESTIONS, material=LEASE)
    assert (result.evidence[-1].claimed, result.evidence[-1].passed) == ("Cats are banned.", False)


def test_a_document_is_not_hidden_by_later_ones():
    later = "The garden has many flowers and a few old trees too. " * 3
    turns = [("user", later), ("assistant", "Yes?")] * 4 + [("user", QUESTIONS)]
    chat = [{"role": role, "content": content} for role, content in turns]
    result = scripted_decoder(Librarian(DEPOSIT)).run(chat, system=LEASE)
    assert (result.verified, result.evidence[0].source) == (True, "system")
