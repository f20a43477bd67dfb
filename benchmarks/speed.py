"""Times the local engine beside `transformers.generate` and llama.cpp. See docs/speed.md for the method."""

import json
import math
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click

from deliberate_decoding import DeliberateDecoder, Result, Text
from deliberate_decoding.backends.local import quantise
from deliberate_decoding.backends.local.chat_format import ChatFormat
from deliberate_decoding.backends.local.runner import Feed
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.deliberate_decoder import default_model
from deliberate_decoding.evaluation.statistics import paired_gain

# isort: split
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

SUBJECTS = (
    "tides", "inflation", "antibiotics", "compilers", "volcanoes", "sleep", "elections", "batteries",
    "coral reefs", "insurance", "glaciers", "encryption", "beehives", "railways", "telescopes", "dams",
)  # fmt: skip
PROMPTS = [f"Explain the workings of {subject}, and why they matter." for subject in SUBJECTS]
STREAM_TOKENS = 64
BATCH_TOKENS = 150
PROMPT_TOKENS = 512
Figures = dict[str, Any]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def answer_tokens(result: Result) -> int:
    return result.usage.completion_tokens - result.usage.reasoning_tokens


def peak_gigabytes() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def losses(read: Callable[[list[int]], torch.Tensor], windows: list[list[int]]) -> list[float]:
    loss = torch.nn.CrossEntropyLoss(reduction="none")
    return torch.cat([loss(read(part[:-1]).float(), torch.tensor(part[1:])) for part in windows]).tolist()


class Reference:
    """`generate` in bfloat16, on the same tokens that our engine reads."""

    def __init__(self, name: str) -> None:
        self.model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self.tokenizer = AutoTokenizer.from_pretrained(name)

    def generate(self, prompt: str, tokens: int) -> list[float]:
        """When the prompt went in, and when each token came out."""
        context = torch.tensor([ChatFormat(self.tokenizer).encode(read_prompt(prompt))])
        times = [time.perf_counter()]

        def note_time(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            times.append(time.perf_counter())
            return scores

        limits = {"min_new_tokens": tokens, "max_new_tokens": tokens}
        self.model.generate(context, do_sample=False, logits_processor=[note_time], **limits)
        return times

    def stream_speed(self, prompt: str) -> float:
        _, first, *rest = self.generate(prompt, STREAM_TOKENS // 4)
        return len(rest) / (rest[-1] - first)

    def logits(self, tokens: list[int]) -> torch.Tensor:
        """A bfloat16 product sums in float32. Spelled out so, it is five times as fast on older CPUs."""

        def linear(layer: torch.nn.Linear, inputs: torch.Tensor) -> torch.Tensor:
            product = inputs.float() @ layer.weight.float().T
            return (product if layer.bias is None else product + layer.bias).bfloat16()

        with patch.object(torch.nn.Linear, "forward", linear):
            logits: torch.Tensor = self.model(torch.tensor([tokens])).logits[0]
        return logits


class Ours:
    def __init__(self, name: str, precision: str) -> None:
        self.decoder = DeliberateDecoder.from_pretrained(name, precision=precision)
        self.backend: Any = self.decoder.scheduler.backend

    def run(self, prompts: list[str], **options: Any) -> tuple[float, list[Result]]:
        self.backend.cache.clear()
        return timed(lambda: self.decoder.run_many(prompts, **options))

    def stream_speed(self, prompt: str, *, guesses: bool = True) -> float:
        with patch.object(self.backend, "guesses", self.backend.guesses and guesses):
            events = self.decoder.stream(prompt, max_tokens=STREAM_TOKENS + 1, plain=True)
            next(event for event in events if isinstance(event, Text))
            seconds, rest = timed(lambda: list(events))
        return float((rest[-1].result.usage.completion_tokens - 1) / seconds)

    def reading_speed(self) -> float:
        seconds, (result,) = self.run([" tide" * (PROMPT_TOKENS - 64)], max_tokens=1, plain=True)
        return result.usage.prompt_tokens / seconds

    def logits(self, tokens: list[int]) -> torch.Tensor:
        runner = self.backend.runner
        # A single stream uses the 4-bit kernel, so its loss is what must be measured.
        with patch.object(quantise, "INT4_MAX_ROWS", len(tokens)):
            logits: torch.Tensor = runner.forward([Feed(runner.new_memory(), tokens, len(tokens))])[0]
        return logits


class Benchmark:
    def __init__(
        self, name: str, repeats: int, texts: list[Path], llama: Path | None, ggufs: dict[int, Path]
    ) -> None:
        self.name, self.repeats, self.texts, self.llama, self.ggufs = name, repeats, texts, llama, ggufs

    @cached_property
    def ours(self) -> Ours:
        return Ours(self.name, "auto")

    @cached_property
    def four_bit(self) -> Ours:
        return Ours(self.name, "int4")

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.name)

    def _alternate(self, contenders: dict[str, Callable[[str], float]], turns: int = 0) -> Figures:
        """Each contender on each prompt in turn, so that a drift in the machine's speed reaches them all."""
        prompts = PROMPTS[: turns or self.repeats]
        rounds = [{name: run(prompt) for name, run in contenders.items()} for prompt in prompts]
        return {name: [figures[name] for figures in rounds] for name in contenders}

    def _llama_speed(self, bits: int, read: int, write: int, _prompt: str) -> float:
        """Loaded into memory, which is faster here than its default of mapping the file."""
        sizes = ["-p", str(read), "-n", str(write), "-t", str(torch.get_num_threads())]
        once = ["-r", "1", "--no-warmup"] if read else ["-r", "1"]  # warming up would read it all twice
        command = [str(self.llama), "-m", str(self.ggufs[bits]), *sizes, *once, "-lm", "none", "-o", "json"]
        return float(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))[0]["avg_ts"])

    def start(self) -> Figures:
        """Seconds from a new process to its first token."""

        def first_token(who: str, _prompt: str) -> float:
            return timed(lambda: self._in_new_process(who))[0]

        self._in_new_process("ours")  # the first start quantises
        return self._alternate({who: partial(first_token, who) for who in ("ours", "generate")})

    def batch(self) -> Figures:
        """In a process of its own, so that the peak of memory is this work's alone."""
        figures: Figures = json.loads(self._in_new_process("batch"))
        return figures

    def _in_new_process(self, job: str) -> str:
        return subprocess.check_output([sys.executable, __file__, "-m", self.name, "--child", job], text=True)

    def child(self, job: str) -> Figures:
        if job == "generate":
            self.reference.generate(PROMPTS[0], 1)
        elif job == "ours":
            self.ours.run(PROMPTS[:1], max_tokens=1, plain=True)
        else:
            batches = (PROMPTS[:1], PROMPTS, PROMPTS[1:2])
            runs = [self.ours.run(prompts, max_tokens=BATCH_TOKENS) for prompts in batches]
            speeds = [sum(map(answer_tokens, results)) / seconds for seconds, results in runs]
            return {"one": speeds[::2], "sixteen": speeds[1:2], "peak GB": [peak_gigabytes()]}
        return {}

    def stream(self) -> Figures:
        """Tokens a second after the first."""
        contenders: dict[str, Callable[[str], float]] = {
            "generate": self.reference.stream_speed,
            "ours": self.ours.stream_speed,
            "ours, no guessing": partial(self.ours.stream_speed, guesses=False),
            "ours int4": self.four_bit.stream_speed,
        }
        for bits in self.ggufs:
            contenders[f"llama.cpp {bits}-bit"] = partial(self._llama_speed, bits, 0, STREAM_TOKENS // 2)
        return self._alternate(contenders, 2 * self.repeats)  # these are the shortest and the noisiest

    def reading(self) -> Figures:
        """Prompt tokens a second."""
        contenders: dict[str, Callable[[str], float]] = {"ours": lambda _: self.ours.reading_speed()}
        for bits in self.ggufs:
            contenders[f"llama.cpp {bits}-bit"] = partial(self._llama_speed, bits, PROMPT_TOKENS, 0)
        return self._alternate(contenders)

    def answer(self) -> Figures:
        """Seconds for a whole answer of up to 200 tokens."""
        before = self.ours.run(PROMPTS[:1], max_tokens=200)[0]
        times = self.reference.generate(PROMPTS[0], 200)
        return {"ours": [before], "generate": [times[-1] - times[0]]}

    def length(self) -> Figures:
        """Seconds and tokens for a short answer and for one ten times as long."""
        figures: Figures = {}
        for words in (60, 600):
            seconds, (result,) = self.ours.run([f"{PROMPTS[0]} Write {words} words."])
            figures |= {
                f"{words} words, seconds": [seconds],
                f"{words} words, tokens": [answer_tokens(result)],
            }
        return figures

    @torch.inference_mode()
    def perplexity(self) -> Figures:
        """On windows of 512 tokens, one for each repeat. A ratio's 95% interval is over paired tokens."""
        readers = {"ours": self.ours.logits, "ours int4": self.four_bit.logits}
        figures: Figures = {}
        for path in self.texts:
            tokens = self.reference.tokenizer(path.read_text(encoding="utf-8-sig"))["input_ids"]
            starts = range(0, len(tokens) - 1, PROMPT_TOKENS)[: self.repeats]
            windows = [tokens[start : start + PROMPT_TOKENS + 1] for start in starts]
            exact = losses(self.reference.logits, windows)
            figures[f"{path.name}, bfloat16"] = [math.exp(statistics.mean(exact))]
            for who, read in readers.items():
                gain = paired_gain(losses(read, windows), exact)
                for name, value in zip(("ratio", "low", "high"), (gain.value, *gain.interval), strict=True):
                    figures[f"{path.name}, {who}, {name}"] = [math.exp(value)]
        return figures


# Those that start processes come first, before this one holds any model.
SECTIONS = ("start", "batch", "stream", "reading", "answer", "length", "perplexity")
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.option("-m", "--model", default=default_model)
@click.option("--only", multiple=True, type=click.Choice(SECTIONS), help="Run just these sections.")
@click.option("--repeats", default=3, type=click.IntRange(1, len(PROMPTS)), show_default=True)
@click.option("--text", "texts", multiple=True, type=FILE, help="A text to measure perplexity on.")
@click.option("--llama-bench", type=FILE, help="llama.cpp's benchmark program, built for this machine.")
@click.option("--gguf", "ggufs", multiple=True, type=(int, FILE), help="Bits, and the model at those bits.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Save sections here, and skip those in it."
)
@click.option("--child", hidden=True)
def main(
    model: str,
    only: tuple[str, ...],
    repeats: int,
    texts: tuple[Path, ...],
    llama_bench: Path | None,
    ggufs: tuple[tuple[int, Path], ...],
    output: Path | None,
    child: str | None,
) -> None:
    if bool(llama_bench) != bool(ggufs):
        raise click.UsageError("--llama-bench and --gguf go together")
    benchmark = Benchmark(model, repeats, list(texts), llama_bench, dict(ggufs))
    if child:
        click.echo(json.dumps(benchmark.child(child)))
        return
    saved = json.loads(output.read_text()) if output and output.exists() else {}
    for section in only or SECTIONS:
        if section not in saved:
            saved[section] = getattr(benchmark, section)()
            if output:
                output.write_text(json.dumps(saved, indent=1))
        click.echo(section)
        for name, values in saved[section].items():
            spread = f"  ({min(values):.2f} to {max(values):.2f}, n={len(values)})" * (len(values) > 1)
            click.echo(f"  {name:<36}{statistics.median(values):9.2f}{spread}")


if __name__ == "__main__":
    main()
