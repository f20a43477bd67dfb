"""The engines that speed.py sets side by side. Each method does one piece of work and gives its figure."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from deliberate_decoding import DeliberateDecoder, DeliberateError, Result, Text
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.core.requests import Generate, Sampling
from deliberate_decoding.evaluation.answering import empty_caches

# What a short request comes to in the default model's chat template, for the contender that is given no text.
PROMPT_TOKENS = 80
DRAFTS = Path(__file__).with_name("plans.jsonl")
_SLIP_EVERY = 40


def answer_tokens(result: Result) -> int:
    return result.usage.completion_tokens - result.usage.reasoning_tokens


class Ours:
    """Our engine, on torch or on a GGUF file."""

    def __init__(self, decoder: DeliberateDecoder) -> None:
        self._decoder = decoder
        self._backend: Any = decoder.scheduler.backend
        self._warm = False

    def _forget(self) -> None:
        empty_caches(self._decoder)
        self._warm = False

    def _write(self, prompt: str, tokens: int) -> list[float]:
        """When the request went in, and when each pass gave a token. It may not end early, or guess ahead."""
        self._forget()
        sampling = Sampling(logit_bias=dict.fromkeys(self._backend.model.endings, -100.0))
        times, is_running = [time.perf_counter()], True
        with patch.object(self._backend, "guesses", False):
            self._backend.start(0, Generate(read_prompt(prompt), tokens, sampling=sampling))
            while is_running:
                for _, reply in self._backend.step():
                    if isinstance(reply, DeliberateError):
                        raise reply
                    if reply.usage.completion_tokens:
                        times.append(time.perf_counter())
                    is_running = not reply.finish
        return times

    def stream(self, prompt: str, tokens: int, depth: int = PROMPT_TOKENS) -> float:
        prompt += " tide" * (depth - PROMPT_TOKENS)
        _, first, *rest = self._write(prompt, tokens + 1)
        return len(rest) / (rest[-1] - first)

    def reading(self, tokens: int) -> float:
        prompt = " tide" * (tokens - PROMPT_TOKENS)
        started, *_, ended = self._write(prompt, 1)
        return len(self._backend.chat.encode(read_prompt(prompt))) / (ended - started)

    def _warm_up(self) -> None:
        """Read the fixed examples that all deliberations share. Only a process's first pays for them."""
        if not self._warm:
            with closing(
                self._decoder.stream("Describe how bread rises, and why.", max_tokens=300)
            ) as events:
                next(event for event in events if isinstance(event, Text))
        self._warm = True

    def answer(self, prompt: str) -> dict[str, float]:
        self._warm_up()
        result, read = self._decoder.run(prompt), len(self._backend.chat.encode(read_prompt(prompt)))
        return {"seconds": result.seconds, "read": read, "tokens": answer_tokens(result)}

    def copy(self, tokens: int) -> dict[str, float]:
        """An edit of a text of that many tokens, with a slip in about every fortieth word."""
        tokenizer = self._backend.model.tokenizer
        texts = (json.loads(line)["text"] for line in DRAFTS.read_text("utf-8").splitlines())
        words = tokenizer.decode(tokenizer.encode(" ".join(filter(str.isascii, texts)))[:tokens]).split()
        words[::_SLIP_EVERY] = [word + word[-1] for word in words[::_SLIP_EVERY]]
        return self.answer(f"Correct the typos. Reply with the text only.\n\n{' '.join(words)}")

    def batch(self, prompts: list[str], tokens: int) -> dict[str, float]:
        self._warm_up()
        started = time.perf_counter()
        results = self._decoder.run_many(prompts, max_tokens=tokens, effort="medium")
        seconds = time.perf_counter() - started
        self._forget()  # or the next turn would find these answers
        written = sum(result.usage.completion_tokens for result in results)
        return {"answers": sum(map(answer_tokens, results)) / seconds, "all written": written / seconds}


class Native:
    """llama.cpp's own benchmark programs. They load the model, which is faster than mapping it."""

    def __init__(self, programs: Path, file: Path) -> None:
        self._programs = programs
        self._common = ["-m", str(file), "-t", str(torch.get_num_threads()), "-lm", "none"]

    def _run(self, program: str, *flags: object) -> str:
        command = [str(self._programs / program), *self._common, *map(str, flags)]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)

    def seconds(self, read: int, write: int, depth: int = 0) -> float:
        both = ("-p", 0, "-n", 0, "-pg", f"{read},{write}")
        sizes = both if read and write else ("-p", read, "-n", write)
        once = ["--no-warmup"] if read + write > 2 * PROMPT_TOKENS else []  # warming up would do it all twice
        [timed] = json.loads(self._run("llama-bench", *sizes, *once, "-d", depth, "-r", 1, "-o", "json"))
        return float(timed["avg_ns"]) / 1e9

    def stream(self, prompt: str, tokens: int, depth: int = PROMPT_TOKENS) -> float:
        return tokens / self.seconds(0, tokens, depth)

    def reading(self, tokens: int) -> float:
        return tokens / self.seconds(tokens, 0)

    def batch(self, prompts: list[str], tokens: int) -> dict[str, float]:
        """The prompt is read once for all, which favours it."""
        sizes = ("-npp", PROMPT_TOKENS, "-ntg", tokens, "-npl", len(prompts), "-pps")
        room = ("-c", len(prompts) * (PROMPT_TOKENS + tokens + 256))
        lines = self._run("llama-batched-bench", *sizes, *room, "--output-format", "jsonl").splitlines()
        seconds = next(json.loads(line) for line in lines if line.startswith("{"))["t"]
        return dict.fromkeys(("answers", "all written"), len(prompts) * tokens / seconds)
