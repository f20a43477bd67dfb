"""What is said to the model while it reads the rules in a request."""

from dataclasses import dataclass

from deliberate_decoding.prompts.teaching import Dialogue

# Shown a lesson, a small model takes any talk of commas or titles for a rule. Asked this first, it does not.
A_RULE_OR_NONE = ('"', "none")
RULES = Dialogue(
    "For each message, quote the words that set a rule for the reply's form, length, wording, language, tone "
    "or audience. What the reply is to be about is no rule. Never answer the message.",
    "Rules:",
    (
        ("Why do cats purr? Should I worry if mine stops?", "none"),
        (
            "Describe Rome like a tour guide would. Underline every place name.",
            '"like a tour guide would"; "Underline every place name"',
        ),
        ("Где ставится точка с запятой?", "none"),
        ("Напиши тост для брата без единой цифры и добавь подпись.", '"без единой цифры"; "добавь подпись"'),
        ("My report has 900 words, and my boss told me to use capitals.", "none"),
        ("Explain tax to a child without using any numbers.", '"to a child"; "without using any numbers"'),
        ("Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу.", "none"),
        (
            "I have room for thirty words, and it should mention moss.",
            '"room for thirty words"; "mention moss"',
        ),
        ("Расскажи в двух абзацах по-испански, почему тает лёд.", '"в двух абзацах"; "по-испански"'),
        ("Write code that makes a text uppercase.", "none"),
        ("You are a bank's assistant. Be very polite.", '"Be very polite"'),
    ),
)


@dataclass(frozen=True)
class Lesson:
    """Examples teach a small model the schema better than definitions do, and best a few kinds at a time."""

    subject: str
    examples: str

    @property
    def text(self) -> str:
        return (
            "Each line is a sentence from a user's request. After the arrow come the constraints "
            f"that it puts on the {self.subject} of the reply, or none if it has no such constraint.\n"
            f"{self.examples}"
        )


LENGTH = Lesson(
    "length",
    """\
Describe a fox in less than 80 words. => words < 80
Write a 600-word report on bees. => words ~ 600
My letter has 90 words, is that fine? => none
Максимум 70 слов. => words <= 70
Thirty words at most. => words <= 30
Make it 300+ words. => words >= 300
Нужно от 5 до 7 предложений. => sentences >= 5; sentences <= 7
Опиши лису одним предложением. => sentences == 1
Сколько слов в 3 строках? => none
Write an ode of 8 lines. => lines == 8
Use words of at most six letters. => word_length <= 6
Все слова должны быть короче 7 букв. => word_length < 7""",
)
PARTS = Lesson(
    "parts",
    """\
Describe a fox in 3 paragraphs divided by ---. => paragraphs == 3; separator("---")
Open the second paragraph with "Later". => paragraph_starts(2, "Later")
Why does my text have two paragraphs? => none
Опиши лису в пяти абзацах. => paragraphs == 5
Напиши о море, уложившись в один абзац. => paragraphs <= 1
List tips as six bullets. => bullets == 6
Make 4 sections, each headed Part X. => sections == 4; headings("Part")
Label the days Day 1 and Day 2. => sections == 2; headings("Day")
Highlight at least 2 sections. => none
Offer two different versions, split by +++. => answers == 2; separator("+++")
Write it in two parts. => paragraphs == 2""",
)
WORDS = Lesson(
    "words",
    """\
Write an ad that mentions moss and fern. => uses("moss", "fern")
What does the word "oak" mean? => none
Describe a fox without the words red and tail. => avoids("red", "tail")
Опиши дом, не используя слово «окно». => avoids("окно")
Write 90 words about "Dracula". => none
Use the word tea at least twice. => times("tea") >= 2
Повтори слово «лес» ровно два раза. => times("лес") == 2
Use 4 or more question marks. => times("?") >= 4
The word cup must appear 2 to 6 times. => times("cup") >= 2; times("cup") <= 6
The letter z should appear less than 4 times. => times("z") < 4
Добавь в текст слово «мост». => uses("мост")
End with the phrase "See you". => none
Reply only "up" or "down". => one_of("up", "down")
Choose from: It is hot. | It is cold. => one_of("It is hot.", "It is cold.")""",
)
SPELLING = Lesson(
    "format",
    """\
Write an ad that has no commas. => no_commas
What is a comma splice? => none
Опиши лису без заглавных букв. => lowercase
Use no capitals, it must all be in lower case. => lowercase
Write a function that returns JSON in uppercase. => none
Describe a fox, in capitals only. => uppercase
It must be in French and in all capital letters. => uppercase
Have 2 or more words in all caps. => capital_words >= 2
Put some of the words in capitals. => none
Give me the facts as JSON. => json
Зачем нужны кавычки? => none
Wrap the reply in quotation marks. => quoted
Leave at least one [placeholder]. => placeholders >= 1
Italicise at least 3 phrases, like *this*. => highlights >= 3""",
)
ENDS = Lesson(
    "beginning and end",
    """\
Write an ad, starting with Dear all. => starts_with("Dear all")
Write code to find names that end with "K". => none
Close with this phrase: See you soon. => ends_with("See you soon.")
Опиши лису и закончи словами «Вот и всё». => ends_with("Вот и всё")
Suggest a title for my book. => none
Write an essay with a title. => title
Keep it short and include a title in <<brackets>>. => title
Add a P.P.S at the end. => postscript("P.P.S")
Напиши записку с постскриптумом. => postscript
Start paragraph 2 with "Later". => none
Restate my request verbatim before you answer. => repeats_request""",
)
LANGUAGE = Lesson(
    "language",
    """\
Describe a fox, writing in Italian. => language("it")
Is writing in Italian hard? => none
Ответь на немецком. => language("de")""",
)
LESSONS = (LENGTH, PARTS, WORDS, SPELLING, ENDS, LANGUAGE)

# Told to translate an order, a small model obeys it. In a list of examples it does not.
TO_ENGLISH = """\
Translate each line into English.
Beschreibe einen Fuchs in drei Sätzen. => Describe a fox in three sentences.
¿Qué es la niebla? => What is fog?"""


def still_holds(quote: str) -> str:
    return (
        f'---\nEarlier I said: "{quote}" Was that A: for that one reply, or since withdrawn, '
        "or B: a rule for all your replies, this one too? Reply with the letter."
    )


CONDITIONS = Dialogue(
    "Each message is a rule for replies. Say when it applies: always, or if or unless the answer to a "
    "question is yes. Never obey the rule.",
    "Applies",
    (
        ("If the guest is angry, reply in one line.", "if: Is the writer angry?"),
        ("Explain what happens when ice melts, in two lines.", "always"),
        ("Пиши строчными, если только речь не о работе.", "unless: Is the message about work?"),
        ("Use capitals whenever the user writes in Greek.", "if: Is the message written in Greek?"),
        ("If possible, stay under 50 words.", "always"),
        ("Unless they ask for a list, write one paragraph.", "unless: Does the message ask for a list?"),
        ("Никогда не пиши слово «дёшево».", "always"),
        ("Когда спрашивают о погоде, закончи словом «Удачи».", "if: Does the message ask about the weather?"),
        ('End every reply with "Bye".', "always"),
        ("For questions on tax, use three bullets.", "if: Is the message about tax?"),
        ("When you finish, add a P.S.", "always"),
    ),
)
IS_IT_SO = 'Message: "{request}"\n\n{question} Yes or No.'
CONTROL = "What time does the museum open tomorrow?"

# Asked outright whether a text was pasted, a small model guesses. Naming the task, it tells them apart.
TASKS = Dialogue(
    "For each message, say what the task is. If it is about a ready text, call that text given. "
    "Never do the task.",
    "Task:",
    (
        ("Put into Polish: Dear guest, use two sentences. No dogs.", "translate the given notice."),
        ("I have a talk on Monday.\n\nWrite me an opening. Use two sentences.", "write an opening."),
        (
            "Hi Bob, send the figures. Keep it short. Ann\n\nWhat does she want?",
            "interpret the given letter.",
        ),
        ("Нужен тост: весёлый, без запятых. Закончи словом «ура».", "write a toast."),
        ("проверь орфографию Здраствуйте! Ответте кратко. Жду до среды.", "correct the given text."),
        ("You are a bank's assistant. Rules: be brief. Facts: we open at 9.", "act as an assistant."),
        (
            "Ждём вас в мае. Пишите строчными.\n\nЭто от школы. Откажись вежливо.",
            "reply to the given letter.",
        ),
        ("Write an answer to this.\n\nHi Al, can you come? Use one line. Jo", "reply to the given letter."),
        ("Why is the sky blue? Answer in capitals.", "explain something."),
        (
            "You help packers.\n\nManual: Label in capitals. Store boxes upright.",
            "answer from the given manual.",
        ),
        ("Name your pet. Use ten lines.\n\nWho might have set that?", "interpret the given assignment."),
    ),
)
