import socket
import threading
from contextlib import ExitStack

import openai
import pytest
import uvicorn

from deliberate_decoding.server.app import create_app


@pytest.fixture
def serve():
    """Serves a decoder on loopback, and gives a real OpenAI client for it."""
    with ExitStack() as cleanup:

        def start(decoder, api_key=None, max_requests=16, **settings):
            listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(
                uvicorn.Config(
                    create_app(decoder, "ours", api_key, max_requests, **settings), log_config=None
                )
            )
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            cleanup.callback(thread.join, 30)
            cleanup.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            return cleanup.enter_context(
                openai.OpenAI(base_url=url, api_key=api_key or "none", max_retries=0, timeout=30)
            )

        yield start
