"""Puts requests straight to a backend, without a deliberation around them."""

from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Chunk, Generate
from deliberate_decoding.core.results import Usage


def user(text):
    return (Message("user", text),)


def replies_to(backend, *requests):
    """Run requests side by side. Each gives its odds, its error, or its chunks joined into one."""
    joined = dict.fromkeys(range(len(requests)), Chunk(usage=Usage()))
    running = set(joined)
    for key, request in enumerate(requests):
        backend.start(key, request)
    while running:
        for key, reply in backend.step():
            if isinstance(reply, Chunk):
                reply = joined[key] + reply
            joined[key] = reply
            if not isinstance(reply, Chunk) or reply.finish:
                running.remove(key)
                backend.cancel(key)
    return list(joined.values())


def reply_to(backend, request):
    [reply] = replies_to(backend, request)
    if isinstance(reply, DeliberateError):
        raise reply
    return reply


def write(backend, prompt, max_tokens=12, **settings):
    return reply_to(backend, Generate(user(prompt), max_tokens, **settings))
