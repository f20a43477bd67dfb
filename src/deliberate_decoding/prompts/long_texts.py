"""The plan of a long text, and the brief for each of its parts."""

import math
from dataclasses import dataclass

from deliberate_decoding.core.messages import Fixed

FORMS = STORY, PROSE, HEADED = "story", "prose", "headed"
WHICH_FORM = Fixed("""\
Label the text that each message asks for: story (it narrates events), prose (an essay, a speech, a letter \
or a column, with no headings) or headed (a report, a guide or an article, with headings).
Write 2,000 words on how to keep bees, for beginners. => headed
Напиши сказку о еже, который боялся темноты. => story
I need a long farewell address for our head teacher. => prose
Подготовь аналитическую записку о рынке такси. => headed
A chapter of my novel, in which Ada finds the key. => story
Напиши эссе о том, зачем читать классику. => prose""")


# The lines that all parts share, each with its label and what goes there.
SHARED = (
    ("Reader", "who the text is for"),
    ("Voice", "its tone, and who speaks"),
    ("Ending", "what it concludes"),
)
NOTE = "Say {hint}, in at most ten words, in {language}."
CAST = (
    ("Told in", "first or third person, and the tense"),
    ("Characters", "two or three names, each with a role"),
    ("Problem", "what the main character wants, and what is in the way"),
    ("Ending", "what finally happens, which settles the problem"),
)
SCENES = "In order"
# In words. Told more than the first, a small model ends by itself at about the second.
_LONGEST_PASSAGE, _USUAL_PASSAGE = 240, 175
_ARC = ("Opening:", "Trouble:", "Attempt:", "Setback:", "Discovery:", "Climax:", "Ending:")


def passages_in(words: float) -> int:
    return math.ceil(words / _USUAL_PASSAGE) if words > _LONGEST_PASSAGE else 1


def role(index: int, count: int) -> str:
    """Of a scene. The first and the last fall to one scene each."""
    first, *middle, last = _ARC
    if index in (0, count - 1):
        return last if index else first
    return middle[math.ceil(index * len(middle) / (count - 2)) - 1]


@dataclass(frozen=True)
class Planning:
    asked: str
    part_words: int = 170  # with shorter parts there are more, and the plan runs out of new things to say
    points: str = "narrower subjects within it"
    more: str = "One concrete example of this, with new details"

    def note(self, count: int, language: str) -> str:
        return "---\nDo not write it yet. " + self.asked.format(count=count, language=language)


_FIRST_AND_LAST = "Number 1 is the opening, and number {count} is the conclusion."
PLANNING = {
    STORY: Planning(
        "First plan it in {language}, in short plain lines of this form:\n"
        + "".join(f"{label}: {hint}\n" for label, hint in CAST)
        + "Then exactly {count} scenes in order of time. Each is one sentence with a new event: "
        "who does what, and what comes of it. The last is the ending.\n1. ...",
        part_words=200,
        points="moments within it, in order of time",
        more="The same scene goes on, in dialogue",
    ),
    PROSE: Planning(
        "First list in {language} what each of its {count} paragraphs is about, in one short line each. "
        "Each has a concrete point or example of its own. " + _FIRST_AND_LAST
    ),
    HEADED: Planning(
        "First list in {language} its {count} sections in order. Each has a narrow subject of its own, and "
        "one line of at most 12 words: a short heading, a colon, and what it says. " + _FIRST_AND_LAST
    ),
}
POINTS_FOR = (
    'Take only the part "{gist}". List {count} {points}, in {language}, in at most six words each. '
    "Leave out what belongs to other parts."
)
IN_LANGUAGE = "{} (in {})"  # after an English label alone, a model goes on in English
IS_MET = 'The request asks for "{}". Does your plan meet that? Yes or No.'
WHICH_STEP = 'In which part of your plan does "{}" belong best? Reply with its number.'

ALL_OF_IT = "The whole text"
THE_PLAN = "Follow this plan:\n{}"
PASSAGE, THE_END = "{} ({} words)", ". This ends the text"
_WRITE = "Now write only part {number} of {count}, in about {words} words: {gist}"
_BEFORE = "The earlier parts are written, so do not introduce or say again anything that they hold."
_AFTER = "Stop there, without a summary or an ending, since the next part goes on to this: {}"
_LAST = "This part ends the text, so bring it to a close."
_IN_SCENES = "Tell it as a scene, with action and dialogue."
_IN_PARAGRAPHS = "Write it in full paragraphs, with concrete detail."
_TEXT_ALONE = "Give the text alone, with no title or heading."
GOES_ON_FROM = "The text so far ends as follows. Go on from there:\n{}"


def brief(number: int, count: int, words: int, gist: str, following: str, *, is_story: bool) -> str:
    said = (
        _WRITE.format(number=number, count=count, words=words, gist=gist),
        _BEFORE * (number > 1),
        _IN_SCENES if is_story else _IN_PARAGRAPHS,
        _AFTER.format(following) if following else _LAST,
        _TEXT_ALONE,
    )
    return "\n".join(filter(None, said))
