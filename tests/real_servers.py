"""Runs a real model server on loopback for the length of a test module."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def running(command, health_url, folder, env=None):
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=env) as process,
    ):
        try:
            _wait_until_ready(health_url, process, log)
            yield
        finally:
            process.terminate()  # which lets Ollama end the processes that run its models
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


def _wait_until_ready(url, process, log):
    for _ in range(600):
        with suppress(OSError), urlopen(url, timeout=5):
            return
        if process.poll() is not None:
            break
        time.sleep(0.1)
    pytest.fail(f"{process.args[0]} did not start:\n{log.read_text()[-2000:]}")
