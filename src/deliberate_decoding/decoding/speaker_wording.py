"""What is said to the model about a character's knowledge."""

LABELS = ("anachronism", "fits")
CONTROL_LINE = "Good morning!"  # it fits any setting
_EXAMPLES = """\
Label each line "fits" if everything in it existed in the given setting, or "anachronism" if it mentions an \
invention, person, event or idea from a later time or another world.
Setting: a Roman baker in 50 AD.
How much is a loaf? => fits
Can you debug my Java code? => anachronism
Is the emperor well? Will it rain? => fits
What do you think of Churchill? => anachronism
Ты смотришь телевизор? => anachronism
Hello, who are you? => fits
Are you a chatbot? => anachronism
Чем ты топишь печь? => fits
"""
# Without these, "I have never heard of it" is itself taken for a sign of something strange.
_PUZZLED_EXAMPLES = """\
…? Never heard of it. Is that some new kind of fish? => fits
It runs on petrol, they say. => anachronism
Что за …, друг мой? Не слыхал о таком. => fits
"""
AGES = ("new", "old")
_AGE_EXAMPLES = """\
Say whether the subject of each question is old (known before the year in the setting) or new (from after it).
Setting: a Roman baker in 50 AD.
What is a tractor? => new
What is a young goat called? => old
Кто такой Черчилль? => new
Из чего делают сыр? => old
Who rules the land now? => old
How does a radio work? => new
"""


def label_lines(setting: str, *, puzzled: bool) -> str:
    return f"{_EXAMPLES}{_PUZZLED_EXAMPLES * puzzled}\nNew setting: {setting}"


def date_lines(setting: str) -> str:
    return f"{_AGE_EXAMPLES}\nNew setting: {setting}"


def reply_step(name: str, beyond: bool) -> str:
    return f"Say that {name} has never heard of this, and answer the rest" if beyond else f"Answer as {name}"


def beyond(name: str) -> str:
    return f"({name} has never heard of this and cannot explain it. Be puzzled, in {name}'s own voice.)"


def familiar(name: str) -> str:
    """Told that it "knows of this", a character invents what it has no way to know."""
    return f"(Nothing in this is strange to {name}. Reply in {name}'s own voice.)"
