"""Runs one client's script against a server: `run.py NAME URL`. It prints what each part returned.

The clients have an environment of their own, made from requirements.txt. Each keeps its default settings but
for the server's address, and can open no connection to anywhere else.
"""

import json
import os
import runpy
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "NO_PROXY": "*",
    "no_proxy": "*",
}


def main(name, url):
    server = urlsplit(url)

    def only_the_server(event, arguments):
        if event == "socket.connect" and arguments[1][:2] != (server.hostname, server.port):
            raise PermissionError(f"a connection to {arguments[1]}")
        if event == "socket.getaddrinfo" and arguments[0] not in (server.hostname, server.hostname.encode()):
            raise PermissionError(f"a look-up of {arguments[0]}")

    sys.addaudithook(only_the_server)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(QUIET, OPENAI_BASE_URL=url, OPENAI_API_KEY="none", LLM_USER_PATH=folder)
        script = runpy.run_path(str(Path(__file__).with_name(f"with_{name}.py")))
        parts = (part for part in ("chat", "stream", "structured", "tool") if part in script)
        print(json.dumps({part: script[part]() for part in parts}))


if __name__ == "__main__":
    main(*sys.argv[1:])
