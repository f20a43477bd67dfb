"""Times our engines beside native llama.cpp, in turns. See docs/speed.md."""

import json
import platform
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import torch
from speed_contenders import Native, Ours

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.deliberate_decoder import default_model

SUBJECTS = (
    "tides", "inflation", "antibiotics", "compilers", "volcanoes", "sleep", "elections", "batteries",
    "coral reefs", "insurance", "glaciers", "encryption", "beehives", "railways", "telescopes", "dams",
)  # fmt: skip
PROMPTS = [f"Explain the workings of {subject}, and why they matter." for subject in SUBJECTS]
REPORT = "Write a report of {} words for a town council on making its centre easier to walk in."
# Each section's unit, its size, and who takes part unless --who says otherwise.
SECTIONS = {
    "stream": ("tokens a second", 32, "int8 gguf8 gguf4 llama8 llama4"),
    "deep": ("tokens a second", 4000, "int8 llama8"),
    "copy": ("seconds", 500, "int8 llama4"),
    "reading": ("tokens a second", 512, "int8 gguf8 llama8 llama4"),
    "report": ("seconds and tokens", 2500, "int8 llama4"),
    "batch": ("tokens a second", 300, "int8 llama8"),
}
CONTENDERS = SECTIONS["stream"][2].split()
# A section, what is measured, and what it is set against.
RATIOS = (
    ("stream", "int8", "llama8"),
    ("stream", "gguf8", "llama8"),
    ("stream", "gguf4", "llama4"),
    ("deep", "int8", "llama8"),
    ("copy", "int8, seconds", "llama4, seconds"),
    ("reading", "int8", "llama8"),
    ("reading", "int8", "llama4"),
    ("report", "int8, seconds", "llama4, seconds"),
    ("batch", "int8, answers", "llama8, answers"),
    ("batch", "int8, all written", "llama8, all written"),
)
Figures = float | dict[str, float]


def machine() -> str:
    about = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.findall(r"^(?:model name|cpu family)\s*: (.*)", about, re.MULTILINE)[1::-1]
    cpu = ", family ".join(named) or platform.processor()
    vnni = "with" if "vnni" in about else "without"
    return f"{cpu}, {vnni} VNNI, {torch.get_num_threads()} threads, torch {torch.__version__}"


@dataclass
class Benchmark:
    name: str
    programs: Path | None
    ggufs: dict[int, Path]
    _loaded: dict[str, Any] = field(default_factory=dict)
    _answers: dict[str, dict[str, float]] = field(default_factory=dict)

    def takes_part(self, who: str) -> bool:
        if who.startswith(("gguf", "llama")):
            return int(who[-1]) in self.ggufs and (who.startswith("gguf") or self.programs is not None)
        return True

    def _load(self, who: str) -> Any:
        if who == "int8":
            return Ours(DeliberateDecoder.from_pretrained(self.name, precision=who))
        if who.startswith("gguf"):
            return Ours(DeliberateDecoder.from_pretrained(self.ggufs[int(who[-1])]))
        return Native(Path(str(self.programs)), self.ggufs[int(who[-1])])

    def measure(self, section: str, who: str, size: int, turn: int) -> Figures:
        if who not in self._loaded:
            self._loaded[who] = self._load(who)
        engine, prompt = self._loaded[who], PROMPTS[turn % len(PROMPTS)]
        works: dict[str, Callable[[], Figures]] = {
            "stream": lambda: engine.stream(prompt, size),
            "reading": lambda: engine.reading(size),
            "deep": lambda: engine.stream(prompt, SECTIONS["stream"][1], size),
            "copy": lambda: self._like_ours(section, engine, lambda: engine.copy(size)),
            "report": lambda: self._like_ours(section, engine, lambda: engine.answer(REPORT.format(size))),
            "batch": lambda: engine.batch(PROMPTS, size),
        }
        return works[section]()

    def _like_ours(self, section: str, engine: Any, ours: Callable[[], dict[str, float]]) -> Figures:
        """llama.cpp reads and writes as many tokens as our answer, which was made just before, had."""
        if not isinstance(engine, Native):
            self._answers[section] = ours()
            return self._answers[section]
        if not (answer := self._answers.get(section)):
            raise click.UsageError(f"{section} needs one of our engines before llama.cpp, in the same run")
        return answer | {"seconds": engine.seconds(int(answer["read"]), int(answer["tokens"]))}


def columns(section: dict[str, Any]) -> dict[str, list[float]]:
    """Each figure of each contender, with a value for every turn."""
    flat: dict[str, list[float]] = {}
    for who, turns in section["turns"].items():
        for figures in turns:
            named = (
                {f"{who}, {k}": v for k, v in figures.items()}
                if isinstance(figures, dict)
                else {who: figures}
            )
            for name, value in named.items():
                flat.setdefault(name, []).append(value)
    return flat


def report(saved: dict[str, Any]) -> Iterator[str]:
    figures = {name: columns(section) for name, section in saved.items()}
    for name, section in saved.items():
        yield f"{name}, size {section['size']}: {SECTIONS[name][0]} ({section['machine']})"
        for column, values in figures[name].items():
            spread = f"  ({min(values):.2f} to {max(values):.2f}, n={len(values)})" * (len(values) > 1)
            yield f"  {column:<36}{statistics.median(values):9.2f}{spread}"
    yield "\n| section | measured | against | ratio |\n| --- | --- | --- | --- |"
    for name, first, second in RATIOS:
        if {first, second} <= figures.get(name, {}).keys():
            ours, theirs = (statistics.median(figures[name][column]) for column in (first, second))
            yield f"| {name} | {ours:.1f} ({first}) | {theirs:.1f} ({second}) | {ours / theirs:.2f}× |"


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SECTION = click.Choice(list(SECTIONS))


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=SECTION)
@click.option("-m", "--model", default=default_model)
@click.option(
    "--who", multiple=True, type=click.Choice(CONTENDERS), help="Instead of each section's own list."
)
@click.option(
    "--size", "sizes", multiple=True, type=(SECTION, click.IntRange(1)), help="Tokens, or a report's words."
)
@click.option("--repeats", default=1, type=click.IntRange(1), help="Turns for each contender in a section.")
@click.option(
    "--llama", type=click.Path(exists=True, file_okay=False, path_type=Path), help="llama.cpp's programs."
)
@click.option("--gguf", "ggufs", multiple=True, type=(int, FILE), help="8 or 4, and the model at those bits.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Keep each figure here, and resume from it."
)
def main(
    sections: tuple[str, ...],
    model: str,
    who: tuple[str, ...],
    sizes: tuple[tuple[str, int], ...],
    repeats: int,
    llama: Path | None,
    ggufs: tuple[tuple[int, Path], ...],
    output: Path | None,
) -> None:
    fields = {name: who or SECTIONS[name][2].split() for name in SECTIONS if name in sections}
    benchmark = Benchmark(model, llama, dict(ggufs))
    saved = json.loads(output.read_text()) if output and output.exists() else {}
    for name, contenders in fields.items():
        size = dict(sizes).get(name, SECTIONS[name][1])
        setting = {"model": model, "machine": machine(), "size": size}
        section = saved.setdefault(name, setting | {"turns": {}})
        if section | setting != section:
            raise click.UsageError(f"{output} holds {name} for another model, machine or size")
        # Each contender in turn, so that a drift in the machine's speed reaches them all.
        for turn in range(repeats):
            for contender in filter(benchmark.takes_part, contenders):
                if len(done := section["turns"].setdefault(contender, [])) == turn:
                    done.append(benchmark.measure(name, contender, size, turn))
                    click.echo(f"{name}, {contender}: {done[-1]}", err=True)
                    if output:
                        output.write_text(json.dumps(saved, indent=1) + "\n")
    click.echo("\n".join(report(saved)))


if __name__ == "__main__":
    main()
