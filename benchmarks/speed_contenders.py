"""The engines that speed.py sets side by side. Each method does one piece of work and gives its figure."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from deliberate_decoding import DeliberateDecoder, DeliberateError, Result, Text
from deliberate_decoding.backends.engine.chat_format import ChatFormat
from deliberate_decoding.backends.local.tokenizer import TransformersTokenizer
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.core.requests import Generate, Sampling

# What a short request comes to in the default model's chat template, for the contender that is given no text.
PROMPT_TOKENS = 80
DRAFTS = Path(__file__).with_name("plans.jsonl")
_SLIP_EVERY = 40


def answer_tokens(result: Result) -> int:
    return result.usage.completion_tokens - result.usage.reasoning_tokens


class Reference:
    """transformers in bfloat16, on the same tokens that our engine reads."""

    def __init__(self, name: str) -> None:
        self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self._chat = ChatFormat(TransformersTokenizer(AutoTokenizer.from_pretrained(name)))

    def stream(self, prompt: str, tokens: int) -> float:
        times = []

        def note_time(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            times.append(time.perf_counter())
            return scores

        context = torch.tensor([self._chat.encode(read_prompt(prompt))])
        limits = dict.fromkeys(("min_new_tokens", "max_new_tokens"), tokens // 2 + 1)  # it is the slowest
        self._model.generate(context, do_sample=False, logits_processor=[note_time], **limits)
        return (len(times) - 1) / (times[-1] - times[0])


class Ours:
    """Our engine, on torch or on a GGUF file."""

    def __init__(self, decoder: DeliberateDecoder) -> None:
        self._decoder = decoder
        self._backend: Any = decoder.scheduler.backend
        self._warm = False

    def _write(self, prompt: str, tokens: int, count: int) -> list[float]:
        """When the requests went in, and when each pass gave tokens. None may end early, or guess ahead."""
        self._backend.cache.clear()
        self._warm = False
        endless = dict.fromkeys(self._backend.model.endings, -100.0)
        times, running = [time.perf_counter()], set(range(count))
        with patch.object(self._backend, "guesses", False):
            for key in running:
                sampling = Sampling(temperature=0.8 if key else 0, seed=key, logit_bias=endless)
                self._backend.start(key, Generate(read_prompt(prompt), tokens, sampling=sampling))
            while running:
                progress = self._backend.step()
                for key, reply in progress:
                    if isinstance(reply, DeliberateError):
                        raise reply
                    running -= {key} if reply.finish else set()
                if any(reply.usage.completion_tokens for _, reply in progress):
                    times.append(time.perf_counter())
        return times

    def stream(self, prompt: str, tokens: int, depth: int = PROMPT_TOKENS) -> float:
        prompt += " tide" * (depth - PROMPT_TOKENS)
        _, first, *rest = self._write(prompt, tokens + 1, 1)
        return len(rest) / (rest[-1] - first)

    def candidates(self, prompt: str, tokens: int, count: int) -> float:
        times = self._write(prompt, tokens, count)
        return times[-1] - times[0]

    def reading(self, tokens: int) -> float:
        prompt = " tide" * (tokens - PROMPT_TOKENS)
        return len(self._backend.chat.encode(read_prompt(prompt))) / self.candidates(prompt, 1, 1)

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
        self._backend.cache.clear()  # or the next turn would find these answers
        self._decoder.questions().known.clear()
        self._warm = False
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
