"""Batches on a server that fails. Time passes only in the injected sleep."""

import json

import pytest

PROMPTS = [f"p{number}" for number in range(1, 13)]


@pytest.fixture
def slept(monkeypatch):
    seconds = []
    monkeypatch.setattr("deliberate_decoding.cli.batch.sleep", seconds.append)
    return seconds


@pytest.fixture
def batch(deliberate, server, tmp_path, slept):
    """`fault(prompt)` gives the status with which to refuse, if any. Otherwise the server echoes."""

    def run(fault, *flags):
        def reply(body):
            prompt = body["messages"][-1]["content"].split()[0]
            return (status, "not now") if (status := fault(prompt)) else prompt

        server.reply, source, out = reply, tmp_path / "in.txt", tmp_path / "out.jsonl"
        source.write_text("\n".join(PROMPTS))
        flags = ("--plain", "--base-url", server.url, "--batch-size", "2", *flags)
        done = deliberate("batch", str(source), "-o", str(out), *flags)
        done.rows = [json.loads(line) for line in out.read_text().splitlines()]
        done.failed = [row["row"] for row in done.rows if row["error"]]
        return done

    return run


@pytest.mark.parametrize(
    ("outage", "refusal", "flags"), [(429, 500, ()), (503, 403, ()), (502, 429, ("--deadline", "600"))]
)
def test_a_30_second_outage_and_one_refused_row(batch, server, slept, outage, refusal, flags):
    def fault(prompt):
        if len(server.requests) > 3 and sum(slept) < 30:
            return outage
        return refusal if prompt == "p9" else None

    run = batch(fault, *flags)
    assert [(row["row"], row["answer"] or "p9") for row in run.rows] == list(enumerate(PROMPTS, 1))
    assert (run.code, run.failed, slept[:5]) == (1, [9], [1, 2, 4, 8, 16])
    assert (f"answered {refusal}" in run.rows[8]["error"], "error: 1 of 12" in run.err) == (True, True)
    assert [row["answer"] for row in batch(lambda prompt: None, "--retry-failed", *flags).rows] == PROMPTS


def test_a_limit_that_lets_small_requests_through_fails_no_row(batch, slept):
    run = batch(lambda prompt: 429 if prompt in PROMPTS and sum(slept) < 60 else None)
    assert [row["answer"] for row in run.rows] == PROMPTS


@pytest.mark.parametrize(("status", "waited"), [(503, 40), (401, 0), (404, 0)])
def test_a_server_that_stays_down_stops_the_run_and_blames_no_row(batch, slept, status, waited):
    run = batch(lambda prompt: None if prompt == "p1" else status, "--patience", "40")
    assert (run.code, len(run.rows), run.failed, sum(slept)) == (1, 1, [], waited)
