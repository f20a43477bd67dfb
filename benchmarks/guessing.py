"""How many passes guessing ahead saves, on an edit, a summary and a plain answer."""

import time
from typing import Any
from unittest.mock import patch

import click

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.deliberate_decoder import DEFAULT_MODEL

TEXT = (
    "Our team finnished the migration of the billing system last week, and their were only two incidents. "
    "The first was caused by a expired certificate on the payment gateway, witch blocked about 300 orders "
    "for twenty minutes. The second was a slow query that delayed invoices for large customers. We has added "
    "monitoring for both, and we plan to retire the old servers in March, which should save around 4,000 "
    "euros a month."
)
PROMPTS = {
    "edit": f"Correct the spelling and grammar. Reply with the text only.\n\n{TEXT}",
    "summary": f"Summarise in two sentences.\n\n{TEXT}",
    "plain answer": "Why do leaves change colour in autumn, and why do some trees stay green?",
}


def measure(decoder: DeliberateDecoder, prompt: str, guesses: bool) -> str:
    engine: Any = decoder.scheduler.backend
    engine.guesses = guesses
    decoder.generate_basic(prompt, 1)  # so that reading the prompt is not counted
    with patch.object(engine.runner, "forward", wraps=engine.runner.forward) as forward:
        start = time.perf_counter()
        tokens = decoder.run(prompt, plain=True, max_tokens=100).usage.completion_tokens
        return f"{tokens} tokens in {forward.call_count} passes and {time.perf_counter() - start:.1f} s"


@click.command(help=__doc__)
@click.option("-m", "--model", default=DEFAULT_MODEL)
@click.option("--compare", is_flag=True, help="Also write each answer without guesses.")
def main(model: str, compare: bool) -> None:
    decoder = DeliberateDecoder.from_pretrained(model)
    for name, prompt in PROMPTS.items():
        click.echo(f"{name}: {measure(decoder, prompt, guesses=True)}")
        if compare:
            click.echo(f"{name}, no guesses: {measure(decoder, prompt, guesses=False)}")


if __name__ == "__main__":
    main()
