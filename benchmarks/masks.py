"""Do masks hold over 200 varied runs, and what do they add to a token's time?

Takes a model's name, and then the parts to run, if not both: `validity` and `time_ratios`.
"""

import json
import sys
from random import Random

from deliberate_decoding import Choice, DeliberateDecoder, JsonSchema, MaxWordLength, Regex, Vocabulary
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.statistics import mean, share

RUNS, TIMED_TOKENS, REPEATS = 200, 24, 8
PROMPTS = (
    "Tell me about a cat.",
    "Расскажи о коте.",
    "介绍一只猫。",
    "Rate this film: dull.",
    "Who are you?",
)
PET = {
    "name": {"type": "string"},
    "age": {"type": "integer"},
    "tags": {"type": "array", "items": {"type": "string"}},
}
RULES = (
    [Choice("yes", "no", "не знаю", "是")],
    [Regex(r"[A-Z][a-z]+ is \d{1,2} years old\.")],
    [
        JsonSchema(
            {"type": "object", "properties": PET, "required": ["name", "age"], "additionalProperties": False}
        )
    ],
    [MaxWordLength(4)],
    [Vocabulary("the a cat dog is big small and sat ran on mat I you they're кот спит 猫")],
    [MaxWordLength(3), Regex(r"[a-z ]+\.")],
)


def validity(decoder: DeliberateDecoder) -> Row:
    """Half are deliberated. A run that gives no answer is not valid."""
    random = Random(0)
    rules = [RULES[seed % len(RULES)] for seed in range(RUNS)]
    tickets = (
        decoder.submit(
            random.choice(PROMPTS),
            requirements=rules[seed],
            plain=random.random() < 0.5,
            seed=seed,
            temperature=random.choice([0, 0.7, 1.5]),
            max_tokens=random.randint(16, 30),
        )
        for seed in range(RUNS)
    )
    outcomes = [
        not ticket.error and all(rule.is_met(ticket.value.answer) for rule in rules[seed])
        for seed, ticket in decoder.scheduler.as_they_end(tickets)
    ]
    return share(outcomes).named("valid")


def seconds_a_token(decoder: DeliberateDecoder, rules: list[object]) -> float:
    """The second call finds the prompt cached, so its time is that of writing alone."""
    decoder.run(PROMPTS[0], requirements=rules, plain=True, max_tokens=TIMED_TOKENS)
    result = decoder.run(PROMPTS[0], requirements=rules, plain=True, max_tokens=TIMED_TOKENS)
    return result.seconds / result.usage.completion_tokens


def time_ratios(decoder: DeliberateDecoder) -> Row:
    """Each masked token's time over that of a free one just before it."""
    decoder.scheduler.backend.guesses = False  # they would favour whichever text repeats itself more
    ratios: dict[str, list[float]] = {}
    for _ in range(REPEATS):
        free = seconds_a_token(decoder, [])
        for rules in RULES[2:5]:
            ratios.setdefault(type(rules[0]).__name__, []).append(seconds_a_token(decoder, rules) / free)
    return {k: v for name, some in ratios.items() for k, v in mean(some).named(f"time_of_{name}").items()}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (validity, time_ratios)}
    model, *names = sys.argv[1:]
    decoder = DeliberateDecoder.from_pretrained(model)
    summary: Row = {"benchmark": "masks", "data": model}
    for name in names or parts:
        summary |= parts[name](decoder)
    print(json.dumps(summary))
