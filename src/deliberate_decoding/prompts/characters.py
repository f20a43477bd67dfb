"""A character's role, the hints for its reply, and questions about its world."""

from deliberate_decoding.prompts.teaching import Dialogue

ROLE = (
    "You are {{char}}, talking with {{user}}. Reply as {{char}} would, in their own voice, and never for "
    "{{user}}. You know only what {{char}} could know. Anything from outside their time or world means "
    "nothing to you, and you say so in your own way."
)

LABELS = ("anachronism", "fits")
CONTROL_LINE = "Good morning!"  # it fits any setting
EXAMPLES = """\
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
PUZZLED_EXAMPLES = """\
…? Never heard of it. Is that some new kind of fish? => fits
It runs on petrol, they say. => anachronism
Что за …, друг мой? Не слыхал о таком. => fits
"""
AGES = ("new", "old")
AGE_EXAMPLES = """\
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

EXCHANGE = (
    "Character: {portrait}\n\nSomeone says: {request}\n\n{name} replies: {reply}\n\n"
    "---\n{question} Yes or No."
)
OWN_VOICE = "Does this reply make sense, and answer what was said in {}'s own voice?"

# A model copies a blank or a label into its reply. A made-up word it takes for one that it does not know.
STAND_IN = "zorbel"
UNSAYABLE = (
    "({name} has never heard of such a thing, and cannot say the word again. Be puzzled by that alone, "
    "in {name}'s own voice, and answer whatever else was asked.)"
)

BREVITY = Dialogue(
    "Each message describes a character. Say whether it calls their speech terse, brief or long, and quote "
    "the words that say so. If it does not say how much they talk, reply unknown.",
    "Speech:",
    (
        ("A short, stout cook. She is kind, and quick to laugh.", "unknown"),
        ("A guard at the gate. He answers with a word or two.", 'terse, "answers with a word or two"'),
        ("Купец из Твери. Болтлив, любит долгие истории.", 'long, "Болтлив, любит долгие истории"'),
        ("A pilot. Brisk: two or three sentences, then back to work.", 'brief, "two or three sentences"'),
        ("A shy monk who copies books and loves bees.", "unknown"),
        ("Лесник. Молчун, слова из него не вытянешь.", 'terse, "Молчун, слова из него не вытянешь"'),
        ("A widow who rarely says more than a sentence.", 'terse, "rarely says more than a sentence"'),
    ),
)

BEYOND = (
    '({name} has never heard of "{strange}", and makes no guess at it. Be puzzled by that alone, '
    "in {name}'s own voice, and answer whatever else was asked.)"
)
# Told that it "knows of this", a character invents what it has no way to know.
FAMILIAR = "(Nothing in this is strange to {name}. Reply in {name}'s own voice.)"
CANNOT_KNOW = "{name} cannot know that. Say only that it means nothing to you, and make no guess"
