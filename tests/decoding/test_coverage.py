from random import Random

import pytest
from scripted import Author, scripted_decoder

from deliberate_decoding.decoding.coverage import is_made, open_asks

ASKED = "Explain how tides work, and say who profits from them."
TEXTS = {
    "The Moon's pull": "The Moon draws the water towards itself.",
    "The turning Earth": "Each coast passes under that bulge twice a day.",
    "Spring tides": "With the Sun in line, the sea climbs higher still.",
    "Conclusion": "Millers and fishermen have long profited from it.",
}


@pytest.mark.parametrize(
    ("request_", "said", "asks"),
    [
        (ASKED, "Tides follow the Moon.", ["say who profits from them"]),
        (ASKED, "Harbours profit from them.", []),
        ("Объясни приливы и приведи наглядные примеры.", "Луна тянет воду.", ["приведи наглядные примеры"]),
        ("Объясни приливы и приведи наглядные примеры.", "Вот наглядный пример.", []),
        ("Explain tides. I have an exam tomorrow. Thanks a million, friend!", "", []),
        ("Explain tides, but do not mention gravity.", "", []),
        ("Объясни приливы, только не упоминай Ньютона. Заранее большое спасибо!", "", []),
        ('Write about "salt, sea and the long road home" for me.', "", []),
        ("Compare cats, dogs, mice.", "", []),
        ("Summarise this.\n\nThe mill closed, and the town never recovered.", "", []),
    ],
)
def test_open_asks(request_, said, asks):
    assert open_asks(request_, said) == asks


def test_an_ask_is_always_the_requests_own_words():
    random, pieces = Random(0), ["tide", "луна", "and", "и", ",", ".", '"', "«", "»", "then", "why so", ""]
    for _ in range(500):
        request = " ".join(random.choices(pieces, k=random.randint(0, 20)))
        assert all(ask in request for ask in open_asks(request, ""))
        assert open_asks(request, request) == []


def test_a_point_is_made_by_one_sentence_and_not_by_scattered_words():
    point = "Tides power coastal mills"
    assert is_made(point, "Many coastal mills drew power from it.", "tides")
    assert not is_made(point, "It has power. Coastal towns know it. Mills do too.", "tides")


def test_the_first_review_hands_an_open_ask_to_the_last_step():
    result = scripted_decoder(Author(TEXTS)).run(ASKED, read_rules=False)
    assert result.plan[-1] == "say who profits from them; Conclusion"
    assert [revision.reason for revision in result.revisions] == [
        'the request also says "say who profits from them"'
    ]
    assert result.revisions[0].after_step == 1
    assert result.steps == list(TEXTS.values())


def test_a_point_that_the_text_ran_ahead_to_is_dropped():
    texts = {
        "The pull": "Water rises, and coastal mills draw power from it.",
        "Coastal mills power": "Again.",
    }
    texts |= {point: TEXTS[point] for point in ("Spring tides", "Conclusion")}
    result = scripted_decoder(Author(texts)).run("Explain how tides work.")
    assert "Coastal mills power" not in result.plan
    assert "Again." not in result.answer
