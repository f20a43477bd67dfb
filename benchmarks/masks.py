"""Do masks hold over 200 varied runs, and what do they add to a token's time? Takes a model's name."""

import json
import sys
from random import Random

from deliberate_decoding import Choice, DeliberateDecoder, JsonSchema, MaxWordLength, Regex, Vocabulary
from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.statistics import share

RUNS, TIMED_TOKENS = 200, 24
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
    random = Random(0)
    runs = [
        (rules, decoder.submit(random.choice(PROMPTS), requirements=rules, plain=True, seed=seed, **settings))
        for seed in range(RUNS)
        for rules in [RULES[seed % len(RULES)]]
        for settings in [{"temperature": random.choice([0, 0.7, 1.5]), "max_tokens": random.randint(16, 30)}]
    ]
    answers = ((rules, decoder.scheduler.finish(ticket).answer) for rules, ticket in runs)
    return share(all(rule.is_met(answer) for rule in rules) for rules, answer in answers).named("valid")


def seconds_a_token(decoder: DeliberateDecoder, rules: list[object]) -> float:
    """The second call finds the prompt cached, so its time is that of writing alone."""
    decoder.run(PROMPTS[0], requirements=rules, plain=True, max_tokens=TIMED_TOKENS)
    result = decoder.run(PROMPTS[0], requirements=rules, plain=True, max_tokens=TIMED_TOKENS)
    return result.seconds / result.usage.completion_tokens


if __name__ == "__main__":
    decoder = DeliberateDecoder.from_pretrained(*sys.argv[1:2])
    decoder.scheduler.backend.guesses = False  # they would favour whichever text repeats itself more
    free = seconds_a_token(decoder, [])
    ratios = {type(rules[0]).__name__: seconds_a_token(decoder, rules) / free for rules in RULES[2:5]}
    print(json.dumps({"seconds_a_free_token": free, "time_ratio": ratios} | validity(decoder)))
