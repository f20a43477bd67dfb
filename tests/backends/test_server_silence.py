"""Servers that say nothing, or nothing to the point, and callers who leave."""

import json
import threading
from contextlib import suppress
from email.utils import formatdate

import pytest
from driving import user
from fake_server import Idling, sending

from deliberate_decoding import DeliberateDecoder, ServerError
from deliberate_decoding.backends.openai_server.silence import Silence
from deliberate_decoding.core.requests import Generate

AT_MOST = 20  # seconds, which only a failing test waits
EVENTS, JSON = "text/event-stream", "application/json"
WORD = 'data: {"choices": [{"delta": {"content": "Fine."}}]}\n\n'
END = 'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
IDLE = [
    {"content_type": None},
    {"beat": ""},
    {"beat": ": keep-alive\n\n"},
    {"beat": ": keep-alive\n\n", "opening": WORD},
    {"beat": "data:\n\n"},
    {"beat": 'event: ping\ndata: {"type": "ping"}\n\n'},
    {"beat": 'data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]}\n\n'},
    {"beat": "\n", "content_type": JSON},
    {"beat": '{"message": {"content": ""}, "done": false}\n', "content_type": "application/x-ndjson"},
    {"beat": "X-Wait: 1\r\n", "content_type": None},
]
STRAYS = [
    ("<html><body>Back soon</body></html>", "text/html"),
    ("<html><body>Back soon</body></html>", JSON),
    ("OK", "text/plain"),
    ("", EVENTS),
    ("data: [DONE]\n\n", EVENTS),
    ('data: {"status": "ok"}\n\n', EVENTS),
    *((text, JSON) for text in ("", "null", "[]", '"ok"', "{}", '{"choices": []}', '{"choices": [{}]}')),
    ('{"message": "Back soon"}', JSON),
    ('{"message": {"title": "Back soon"}}', JSON),
    ('{"choices": [{"text": "Hi", "finish_reason": "stop"}]}', JSON),
]


def connect(server, *name, **settings):
    return DeliberateDecoder.from_server(server.url, *name, **settings)


def begin(decoder):
    """Sends a request, and gives the backend and the threads that serve it."""
    backend, before = decoder.scheduler.backend, set(threading.enumerate())
    backend.start(0, Generate(user("Hi"), 9))
    backend.step()
    return backend, [thread for thread in set(threading.enumerate()) - before if "_serve" in thread.name]


@pytest.mark.parametrize("habit", IDLE)
def test_keep_alives_are_silence(server, habit):
    idling = Idling(**habit)
    server.reply = lambda body: idling
    with pytest.raises(ServerError, match="did not answer"):
        connect(server, timeout=0.5, max_retries=0).generate_basic("Hi")
    assert idling.hung_up.wait(AT_MOST)


def test_a_list_of_models_that_never_ends_times_out(server):
    server.models = Idling(" ", JSON)
    with pytest.raises(ServerError, match="did not answer"):
        connect(server, timeout=0.2, max_retries=0).generate_basic("Hi")


def test_a_silent_request_is_tried_again_unless_it_has_begun(server):
    for opening, tries in (("", 2), (WORD, 1)):
        server.requests.clear()
        server.reply = lambda body, opening=opening: Idling(opening=opening)
        with pytest.raises(ServerError, match="did not answer"):
            connect(server, timeout=0.5, max_retries=1).generate_basic("Hi")
        assert len(server.requests) == tries


@pytest.mark.parametrize("habit", IDLE)
def test_a_cancelled_request_hangs_up_and_leaves_no_thread(server, habit):
    idling = Idling(**habit)
    server.reply = lambda body: idling
    backend, [thread] = begin(connect(server))
    assert idling.reached.wait(AT_MOST)
    backend.cancel(0)
    thread.join(AT_MOST)
    assert (idling.hung_up.wait(AT_MOST), thread.is_alive(), len(server.requests)) == (True, False, 1)


def test_a_cancelled_request_is_not_tried_again(server):
    asked = threading.Event()
    server.reply = lambda body: asked.set() or sending(status=503, retry_after="60")
    backend, [thread] = begin(connect(server))
    assert asked.wait(AT_MOST)
    backend.cancel(0)
    thread.join(AT_MOST)
    assert (thread.is_alive(), len(server.requests)) == (False, 1)


@pytest.mark.parametrize(
    "header", [{"retry_after": "3600"}, {"retry_after": formatdate(2**32)}, {"x_should_retry": "false"}]
)
def test_a_server_that_wants_no_prompt_retry_gets_none(server, header):
    server.reply = lambda body: sending(status=429, **header)
    with pytest.raises(ServerError, match="429"):
        connect(server).generate_basic("Hi")
    assert len(server.requests) == 1


def test_a_silent_request_times_out_beside_other_traffic(server):
    server.reply = lambda body: Idling() if "Hush" in str(body) else "Fine."
    decoder = connect(server, timeout=0.5, max_retries=0)
    silent = decoder.submit("Hush", plain=True)
    for _ in range(5000):
        if not silent.done:
            with suppress(ServerError):  # a busy machine may time these out too
                decoder.generate_basic("Hi")
    assert "did not answer" in str(silent.error)


class TestTimeInAQueue:
    """With a timeout of 10, on a clock that is set by hand."""

    now = 0

    @pytest.fixture
    def silence(self):
        return Silence(10, lambda: self.now)

    def write(self, silence, watch, start, end):
        for self.now in range(start, end + 1):
            silence.heard(watch)

    def test_a_request_waits_for_those_sent_with_it_in_any_order(self, silence):
        with silence.watching() as last:
            self.now = 1
            with silence.watching() as first, silence.watching() as second:
                self.write(silence, first, 2, 30)
                self.write(silence, second, 35, 70)
            assert last.due == 80

    def test_later_traffic_gives_it_no_time(self, silence):
        with silence.watching() as silent:
            self.now = 6
            with silence.watching() as later:
                self.write(silence, later, 7, 9)
            assert silent.due == 10

    def test_one_endless_reply_does_not_hold_it_for_ever(self, silence):
        with silence.watching() as endless, silence.watching() as silent:
            self.write(silence, endless, 0, 500)
            assert (silent.due, endless.due) == (50, 510)

    def test_a_reply_that_has_begun_is_in_no_queue(self, silence):
        with silence.watching() as other, silence.watching() as stalled:
            silence.heard(stalled)
            self.write(silence, other, 1, 9)
            assert stalled.due == 10


@pytest.mark.parametrize(("text", "kind"), STRAYS)
def test_a_200_that_is_no_completion_is_a_failure_of_the_server(server, text, kind):
    server.reply = lambda body: sending(text, kind)
    with pytest.raises(ServerError, match="with no completion") as raised:
        connect(server).run("Hi")
    assert raised.value.status is None


@pytest.mark.parametrize(("text", "kind"), STRAYS)
def test_a_page_in_place_of_the_list_of_models_settles_nothing(server, text, kind):
    server.models, named = sending(text, kind), connect(server, "fake")
    with pytest.raises(ServerError, match="with no"):
        connect(server).run("Hi")
    assert named.generate_basic("Hi") == "A plain answer."
    server.pose_as("vllm")
    assert named.scheduler.backend.abilities.continues


def test_a_bare_list_of_models_is_read(server):
    server.models = sending(json.dumps(server.models), JSON)
    assert connect(server).scheduler.backend.model_name == "fake"


@pytest.mark.parametrize("kind", [EVENTS, "text/plain"])
def test_a_completion_is_read_past_keep_alives_and_ends_at_done(server, kind):
    server.reply = lambda body: Idling(content_type=kind, opening=f": hi\n\ndata:\n\n{WORD}data: \n\n{END}")
    assert connect(server).generate_basic("Hi") == "Fine."
