"""What a request is, its plan, and the plan's review."""

from deliberate_decoding.core.messages import Fixed

OPEN, CLOSE, END = "[PLAN]", "[GENERATE]", "<END>"

WHICH_KIND = Fixed("""\
Label each message by what it asks for: problem (one with a single right result), edit (to translate, \
correct, sum up or extract from a given text), code, brief (small talk, a name or a one-line fact), verse \
(a poem, a joke or a slogan) or prose (an explanation, advice, a plan, a letter or a story).
Why do cats purr, and should I worry if mine stops? => prose
Who painted Guernica? => brief
А теперь по-немецки. => edit
A bus has 40 seats and 17 are taken. How many are free? => problem
Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу. => prose
Sum this up and list the dates: We met on 2 May and sign in June. => edit
Спасибо! Как настроение? => brief
Write a function to merge two sorted lists. => code
How do vaccines work? => prose
Write a poem about the first snow. => verse
Сочини сказку про ежа. => prose
I feel lonely in my new town. Any ideas? => prose
Аня старше Бори, а Боря старше Веры. Кто младше всех? => problem
I have 5,000 euros saved. Should I rent or buy? => prose
Какой океан самый глубокий? => brief
Write two paragraphs about a dog who wins a race. => prose
Нужен запрос, который выведет продажи по магазинам. => code""")

# Told in words to list the asks, a small model answers them, and in English. After examples it does neither.
ASKS = Fixed("""\
Split each message into the things that it asks for, in its own language.
Why do cats purr, and should I worry if mine stops? => Why cats purr; Whether to worry if it stops
Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу. => Письмо декану; Извинение; \
Просьба о пересдаче
Tea or coffee? I sleep badly. Compare price and caffeine. => Compare price; Compare caffeine; \
Which to choose""")
POINTS = (
    "---\nDo not write it yet. First plan it in {language}, in 3 or 4 steps of at most 12 words. Each "
    "states the specific point that answers one part of my request, and together they answer all of it. "
    f"Format:\n{OPEN}\nstep_1: ...\n{CLOSE}"
)
OUTLINE = (
    "---\nDo not answer yet. Outline the text in exactly {parts} parts, from its opening to its ending, "
    f"in at most 10 words each, in {{language}}. Format:\n{OPEN}\nstep_1: ...\n{CLOSE}"
)
REQUESTS_LANGUAGE = "the language of my request"
NOTES = (
    "---\nDo not answer yet. First work out what the right answer is{within}, in at most 4 short steps that "
    f"each state a finding. Format:\n{OPEN}\nstep_1: ...\n{CLOSE}"
)
WITHIN_INSTRUCTIONS = " under your instructions"

FIRST_PART = "Write the first part of your text."
# Asked about a turn of its own, a small model finds every point covered. So the text is quoted.
ABOUT_A_POINT = "Text:\n{text}\n\n---\nPlanned point: {point}\n{question} Yes or No."
IS_COVERED = "Has the text already made this point?"
DOES_IT_FIT = "Could this point come later in the same text?"
HAS_ENDED = "Text:\n… {}\n\n---\nHas the text come to its ending, with a conclusion or a farewell? Yes or No."
COVERED, OFF_SUBJECT = "is already covered", "does not follow from the text"
REVIEW = (
    "Steps left in the plan: {steps}\nProblems found: {problems}.\n"
    f"Reply OK to keep these steps, {END} if nothing is left to say, or {OPEN} and new steps "
    "for the rest (step_1: ...), of at most 7 words each, in the same language."
)
