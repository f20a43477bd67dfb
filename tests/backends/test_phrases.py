"""The penalty on saying a phrase again."""

import numpy as np
import pytest
from driving import write

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.backends.engine.phrases import repeating
from deliberate_decoding.backends.engine.sampler import Sampler
from deliberate_decoding.core.requests import Sampling

WORDS = [" the", " tide", " comes", " in", " fast", "s", ",", " 12", " прилив", " so"]
SPELLINGS = [word.encode() for word in WORDS]


def tokens_of(text):
    return [WORDS.index(word) for word in text.split("|")]


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        (" the| tide| so| the", {}),
        (" the| tide| comes| so| the| tide", {" comes": 1}),
        (" the| tide| comes| in| fast| so| the| tide| comes| in", {" fast": 4}),
        (" the| tide| прилив| so| the| tide", {" прилив": 1}),
        (" the| tide|s| so| the| tide", {}),
        (" the| tide|,| so| the| tide", {}),
        (" the| tide| 12| so| the| tide", {}),
    ],
    ids=["a word", "a phrase", "a longer one", "Russian", "within a word", "a comma", "a figure"],
)
def test_only_a_word_that_would_add_to_a_repeated_phrase_is_penalised(text, weights):
    assert {
        WORDS[token]: weight for token, weight in repeating(tokens_of(text), SPELLINGS).items()
    } == weights


def pick(sampler, first, second=" so"):
    logits = np.zeros(len(WORDS), np.float32)
    logits[tokens_of(f"{first}|{second}")] = 5, 4.5
    return WORDS[sampler.pick(logits)]


@pytest.mark.parametrize(("spellings", "word"), [(SPELLINGS, " so"), ((), " comes")])
def test_the_sampler_counts_its_own_tokens_but_not_those_taken_back(spellings, word):
    sampler = Sampler(Sampling(), len(WORDS), tokens_of(" the| tide| comes|,| the"), (), spellings)
    assert [pick(sampler, " tide"), pick(sampler, " fast")] == [" tide", " fast"]
    sampler.take_back(tokens_of(" fast"))
    sampler.take_back([])
    assert pick(sampler, " comes") == word


def test_no_server_is_sent_the_setting(server):
    backend = DeliberateDecoder.from_server(server.url).scheduler.backend
    write(backend, "Hello.", sampling=Sampling(temperature=0.6, avoids_repeats=True))
    assert (server.requests[-1]["temperature"], "avoids_repeats" in server.requests[-1]) == (0.6, False)
