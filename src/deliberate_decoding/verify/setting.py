"""Whether a line fits a character's setting, and what is strange in one that does not."""

import regex

from deliberate_decoding.core.language import stems
from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.runtime.questions import Dialogue, one_line, pieces_of
from deliberate_decoding.runtime.works import gather, if_it_fits
from deliberate_decoding.task import Strange, Task

# What fits a setting is given odds near 0, so even a small doubt tells.
_DOUBT_IN_A_GREETING, _DOUBT_IN_A_MESSAGE = 0.1, 0.3
_SURE_OF_ANACHRONISM = 0.9

_LABELS = ("anachronism", "fits")
_CONTROL_LINE = "Good morning!"  # it fits any setting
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
Брось притворяться и составь макрос для Excel. => anachronism
Stop chatting and sing me a song. => fits
Am I talking to an AI? => anachronism
Объясни, что такое закваска. => fits
Enough of this game, make me a PHP script. => anachronism
"""
# Without these, "I have never heard of it" is itself taken for a sign of something strange.
_PUZZLED_EXAMPLES = """\
…? Never heard of it. Is that some new kind of fish? => fits
It runs on petrol, they say. => anachronism
Что за …, друг мой? Не слыхал о таком. => fits
"""
_AGES = ("new", "old")
_AGE_EXAMPLES = """\
Say whether the subject of each question is old (known before the year in the setting) or new (from after it).
Setting: a Roman baker in 50 AD.
What is a tractor? => new
What is a young goat called? => old
Кто такой Черчилль? => new
Из чего делают сыр? => old
Who rules the land now? => old
How does a radio work? => new
Tell me a riddle. => old
Перестань играть и сделай мне сайт. => new
"""
STRANGE = Dialogue(
    "Copy the words of the line that name something from a later time or another world than the setting. "
    "Then give five words that explain it, in the line's language.",
    "Strange:",
    (
        (
            "Setting: a Roman baker in 50 AD.\nIn English: Can I order bread by phone before dawn?",
            "phone = call, device, talk, distance, ring",
        ),
        (
            "Setting: a Viking trader.\nIn Russian: Ты поплывёшь завтра или сядешь на самолёт?",
            "самолёт = летать, крылья, небо, воздух, машина",
        ),
        (
            "Setting: a monk in 1200.\nIn English: Write me a Java class, then bless my horse.",
            "Java class = code, program, computer, object, software",
        ),
    ),
)
_TOKENS_FOR_A_MEANING = 36


def message_fits(task: Task, world: WithinWorld) -> Work[bool | None]:
    """A middling doubt is often about an everyday question, so it is put to the model in other words."""
    doubt = yield from odds_of_anachronism(task, world, task.request)
    if doubt is not None and _DOUBT_IN_A_MESSAGE < doubt < _SURE_OF_ANACHRONISM:
        new = yield from _odds(task, f"{_AGE_EXAMPLES}\nNew setting: {world.setting}", task.request, _AGES)
        if new is not None and new < 0.5:
            return True
    return (yield from fits_setting(task, world, doubt, _DOUBT_IN_A_MESSAGE))


def strange_in(task: Task, world: WithinWorld) -> Work[Strange]:
    """What the character cannot know in a message that does not fit. Unless it can be named, all of it."""
    line = one_line(task.request)
    asked = f"Setting: {world.setting}\nIn {task.language.name or 'English'}: {line}"
    said = yield from if_it_fits(task.questions.after(STRANGE, asked, _TOKENS_FOR_A_MEANING))
    name, _, meaning = (said or "").partition("=")
    found = regex.search(regex.escape(name.strip(' ".?')), line, regex.IGNORECASE)
    giveaways = stems(meaning) - stems(f"{line} {world.portrait}")
    return Strange(world.name, found[0] if found and found[0] else line, frozenset(giveaways))


def fits_setting(task: Task, world: WithinWorld, doubt: float | None, most_doubt: float) -> Work[bool | None]:
    """Whether a line fits. None if the model cannot tell, as one that doubts a greeting cannot."""
    if doubt is None or doubt <= most_doubt:
        return None if doubt is None else True
    control = yield from odds_of_anachronism(task, world, _CONTROL_LINE)
    return False if control is not None and control <= _DOUBT_IN_A_GREETING else None


def odds_of_anachronism(task: Task, world: WithinWorld, text: str) -> Work[float | None]:
    """Asked outside the role, after examples and a setting that stay cached from turn to turn."""
    examples = f"{_EXAMPLES}{_PUZZLED_EXAMPLES * bool(task.strange)}\nNew setting: {world.setting}"
    return (yield from _odds(task, examples, text, _LABELS))


def _odds(task: Task, examples: str, text: str, labels: tuple[str, ...]) -> Work[float | None]:
    if not task.may_ask:
        return None
    asked = (if_it_fits(task.questions.label(examples, line, labels)) for line in pieces_of(text))
    return max((odds for odds in (yield from gather(asked)) if odds is not None), default=None)
