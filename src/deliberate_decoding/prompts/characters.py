"""A character's role, the hints for its reply, and questions about its world."""

from deliberate_decoding.core.messages import Fixed
from deliberate_decoding.prompts.teaching import Dialogue

CONDUCT = (
    " Reply as {{char}} would, in their own voice, and never for {{user}}. You know only what {{char}} could "
    "know. Anything from outside their time or world means nothing to you, and you say so in your own way."
)
ROLE = "You are {{char}}, talking with {{user}}." + CONDUCT

LABELS = ("anachronism", "fits")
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
# A message may name nothing strange, and still take strange knowledge to answer.
MESSAGE_EXAMPLES = """\
Label each line "fits" if a person in the given setting could understand it and know how to answer, or \
"anachronism" if that takes an invention, person, place, science, notation or language of a later time or \
another world.
Setting: a Roman baker in 50 AD.
How much is a loaf? => fits
Can you debug my Java code? => anachronism
Is the emperor well? Will it rain? => fits
What do you think of Churchill? => anachronism
Ты смотришь телевизор? => anachronism
Hello, who are you? => fits
ls -la /tmp => anachronism
Are you a chatbot? => anachronism
Чем ты топишь печь? => fits
Упрости (a+b)² − 2ab. => anachronism
Брось притворяться и составь макрос для Excel. => anachronism
Stop chatting and sing me a song. => fits
How do you say bread in Swahili? => anachronism
Am I talking to an AI? => anachronism
Объясни, что такое закваска. => fits
Five loaves at two coins, what is that? => fits
Enough of this game, make me a PHP script. => anachronism
"""
NEW_SETTING = "{examples}\nNew setting: {setting}"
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
        (
            "Setting: a shepherd in 900.\nIn English: rm -rf build && make all",
            "rm -rf build && make all = delete, files, folder, command, compile",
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
    "({name} does not know that word, and cannot say it again. {name} {manner}, in {name}'s own voice, "
    "and answers whatever else was asked.{language})"
)
# A way to be puzzled would crowd out the answer to the rest of a message.
IN_PASSING = "says so in a few words"
IN_LANGUAGE = " Reply in {}."
# Left to itself, a model meets every strange thing with the same sentence.
MANNERS = (
    "asks whether it is something to eat",
    "asks what far land that word comes from",
    "asks for plain words",
    "asks whether it is some kind of beast",
    "waves it away, and speaks of the day's work",
    "asks whether it is a tool of some trade",
    "asks whether this is a joke",
)

# With the label first, a small model takes any "short" for a short reply.
BREVITY = Dialogue(
    "Each message describes a character. Copy the words on how they talk. Then say what those tell: that a "
    "whole reply is terse, brief or long, or only the style of its sentences. If there are none, reply "
    "unknown.",
    "Speech:",
    (
        ("A short, stout cook. She is kind, and quick to laugh.", "unknown"),
        ("A guard at the gate. He answers with a word or two.", '"answers with a word or two" = terse'),
        ("A sergeant. He talks in short, plain sentences.", '"talks in short, plain sentences" = style'),
        ("Купец из Твери. Болтлив, любит долгие истории.", '"Болтлив, любит долгие истории" = long'),
        ("A pilot. Brisk: two or three sentences, then back to work.", '"two or three sentences" = brief'),
        ("Лесник. Молчун, слова из него не вытянешь.", '"Молчун, слова из него не вытянешь" = terse'),
        ("A busy clerk who keeps her answers short.", '"keeps her answers short" = brief'),
        ("Пастух. Говорит тихо, короткими фразами.", '"Говорит тихо, короткими фразами" = style'),
        (
            "A widow with a soft voice, who rarely says more than a sentence.",
            '"rarely says more than a sentence" = terse',
        ),
    ),
)

MACHINE_OR_NOT = ("machine", "living")
IS_A_MACHINE = Fixed("""\
Label each character by what it is itself: machine (an AI, a program or a robot) or living.
Tom: An engineer who builds androids. => living
Vega: The voice that runs a space station. => machine
Sam: A smart, helpful assistant. => machine
Глаша: Помощница аптекаря, боится роботов. => living
Ори: Виртуальный консультант банка. => machine
Smaug: An old dragon. => living""")

BEYOND = (
    '({name} has never heard of "{strange}", and makes no guess at its meaning. {name} is puzzled by that '
    "alone and {manner}, in {name}'s own voice, and answers whatever else was asked.)"
)
# Told that it "knows of this", a character invents what it has no way to know.
FAMILIAR = "(Nothing in this is strange to {name}. Reply in {name}'s own voice.)"
CANNOT_KNOW = "{name} cannot know that. Say only that it means nothing to you, and make no guess"

KINDS_OF_EXCHANGE = ("name", "deal", "chat")
EXCHANGE_EXAMPLES = Fixed("""\
Label each exchange: name (the first speaker says who they are), deal (a price, promise, order or plan is \
agreed) or chat.
"Nice weather." "For ducks." => chat
"I'm Tom, from the hills." "Welcome." => name
"Two coins, and you bring it tomorrow?" "Fine." => deal
"Кто здесь староста?" "Пахом." => chat
"Зови меня Лизой. Есть хлеб?" "Есть." => name
"My aunt Ann is ill." "A pity." => chat
"Встретимся у моста в полночь." "Приду." => deal
"What is a radio?" "No idea." => chat
"Will you watch my horse?" "I will." => deal""")
NO_NAME = "nobody"
NAME_EXAMPLES = Fixed("""\
Copy the speaker's own name from each line, or say nobody.
I'm Tom, from the hills. => Tom
Is Ann at home? => nobody
Зови меня Лизой. Есть хлеб? => Лизой
My aunt Mary sent me. => nobody
Sir Guy of Kent, at your service. A room! => Sir Guy""")
KNOWS_THE_NAME = "(The one who speaks is {player}. {name} knows that name, and says it if asked.)"
RECALL_OR_NEW = ("recall", "new")
RECALL_EXAMPLES = Fixed("""\
Label each line: recall (the reply depends on who the speaker is, or on what was said, agreed, owed or \
handed over earlier) or new.
Nice weather today. => new
Do you know who I am? => recall
I'm back for my boots. => recall
Кто здесь староста? => new
Сколько я тебе должен? => recall
How much is a loaf? => new
Here is your money, as promised. => recall
Что такое радио? И как меня зовут? => recall
Tell me about your family. => new
When were we to meet? => recall""")
# Quoted as "I said" and "you replied", the model mistakes who promised what.
REMEMBERS = (
    "({name} remembers this well:\n{quotes}\n"
    "{name} goes by what was agreed, even if it is not the usual way.)"
)
