"""A real Ray cluster on loopback, whose workers answer through a mock server."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

# It holds the cluster for as long as its input is open.
HEAD = """
import ray, sys
print(ray.init("local", num_cpus=2, num_gpus=int(sys.argv[2]), include_dashboard=False,
               object_store_memory=10**9, _temp_dir=sys.argv[1]).address_info["address"], flush=True)
sys.stdin.read()
"""
# Each worker says who it is, so that the test can kill one of its own cluster's and no other process.
SIGNING = """
import os
os.environ["DELIBERATE_SERVER_KEY"] = str(os.getpid())
"""


@pytest.fixture(scope="module")
def cluster(request):
    """Its address, and the environment that keeps Ray from contacting any other host."""
    with tempfile.TemporaryDirectory() as home:  # short, since Ray puts sockets under it
        # Without this file, Ray asks cloud metadata addresses where it runs, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        Path(home, "sitecustomize.py").write_text(SIGNING)
        offline = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        path = os.pathsep.join(filter(None, (home, os.environ.get("PYTHONPATH"))))
        environment = os.environ | offline | {"HOME": home, "PYTHONPATH": path}
        gpus = str(getattr(request, "param", 0))  # declared, which needs no device
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", HEAD, home, gpus], env=environment, **pipes) as head:
            yield head.stdout.readline().strip(), environment


@pytest.fixture
def batch(cluster, server, tmp_path):
    def run(prompts, *flags):
        (tmp_path / "in.txt").write_text("\n".join(prompts))
        command = [
            sys.executable,
            "-m",
            "deliberate_decoding",
            "batch",
            "in.txt",
            "-o",
            "out.jsonl",
            "--plain",
        ]
        command += ["--base-url", server.url, "--batch-size", "1", "--ray", cluster[0], *flags]
        done = subprocess.run(
            command, env=cluster[1], cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        return done, [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


def test_a_killed_worker_costs_no_row_and_doubles_none(batch, server):
    killed = threading.Lock()

    def reply(body):
        prompt = body["messages"][-1]["content"].split()[0]
        if prompt == "10" and killed.acquire(blocking=False):
            os.kill(int(server.keys[server.requests.index(body)].split()[1]), signal.SIGKILL)
        return prompt

    server.reply = reply
    prompts = list(map(str, range(24)))
    done, rows = batch(prompts, "--ray-workers", "2", "--regex", r"\d+")
    assert (done.returncode, killed.locked()) == (0, True), done.stderr
    assert [(row["row"], row["answer"]) for row in rows] == list(enumerate(prompts, 1))


def test_an_outage_stops_the_run_with_its_cause_and_keeps_the_rows_before_it(batch, server):
    server.reply = lambda body: "Yes." if body["messages"][-1]["content"] in ("a", "b") else (503, "down")
    done, rows = batch(["a", "b", "c", "d"], "--patience", "0")
    assert (done.returncode, len(rows), "answered 503: down" in done.stderr) == (1, 2, True)


@pytest.mark.parametrize("cluster", [1], indirect=True)
def test_a_cluster_with_a_gpu_answers_every_row(batch, server):
    server.reply = lambda body: body["messages"][-1]["content"]
    prompts = list("abcdefg")
    done, rows = batch(prompts)
    assert done.returncode == 0, done.stderr
    assert [row["answer"] for row in rows] == prompts
