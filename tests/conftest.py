"""Models and servers that tests share. torch is imported only by the tests that need it."""

import pytest
from fake_server import FakeServer
from hypothesis import settings

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.classifier import Classifier

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    """A developer's own key and model must not reach a test."""
    for name in ("OPENAI_API_KEY", "DELIBERATE_SERVER_KEY", "DELIBERATE_JUDGE_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("DELIBERATE_MODEL", raising=False)


@pytest.fixture(scope="session")
def small_model_name():
    return SMALL_MODEL


@pytest.fixture(scope="session")
def small_model():
    """A real chat model in float32, and its tokenizer."""
    from deliberate_decoding.backends.local.loading import load

    return load(SMALL_MODEL, "float32")


@pytest.fixture
def small_decoder(small_model):
    """A decoder on the real model, with an empty cache."""
    return DeliberateDecoder(*small_model)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A saved Mistral with random weights and a window of 512 tokens."""
    from tiny_models import tiny_model, tiny_tokenizer

    folder = tmp_path_factory.mktemp("tiny-mistral")
    tiny_model("mistral", hidden_size=128, max_position_embeddings=512).save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running


@pytest.fixture
def real_classifier():
    """Asked for by a test of what the classifier decides."""


@pytest.fixture(autouse=True)
def _undecided_classifier(request, monkeypatch):
    """A scripted model decides a request's kind and rules by its script, so it must be asked."""
    if "real_classifier" not in request.fixturenames:
        monkeypatch.setattr(Classifier, "shares", lambda *_: {})
