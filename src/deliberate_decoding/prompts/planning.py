"""What a request is, its plan, and the plan's review."""

OPEN, CLOSE, END = "[PLAN]", "[GENERATE]", "<END>"

WHICH_KIND = """---
What does my last message ask for?
A: the answer to a maths word problem
B: a translation, correction, summary or extract of a given text
C: program code
D: a greeting, a name or a one-line fact
E: an explanation, advice, a plan, a letter or a story
Reply with the letter."""
PLAINLY_WRITING = "Explain the causes of the French Revolution."
# Asked in English, a small model takes a request in another language for a text to translate.
WRITE_OR_EDIT = """\
Label each message: edit (to translate, correct, sum up or extract from a given text) or write.
Why do cats purr, and should I worry if mine stops? => write
А теперь по-немецки. => edit
Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу. => write
Sum this up and list the dates: We met on 2 May and sign in June. => edit"""

# Told in words to list the asks, a small model answers them, and in English. After examples it does neither.
ASKS = """\
Split each message into the things that it asks for, in its own language.
Why do cats purr, and should I worry if mine stops? => Why cats purr; Whether to worry if it stops
Я проспал экзамен. Напиши письмо декану: извинись и попроси пересдачу. => Письмо декану; Извинение; \
Просьба о пересдаче
Tea or coffee? I sleep badly. Compare price and caffeine. => Compare price; Compare caffeine; \
Which to choose"""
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
IS_COVERED = (
    'Where does "{}" belong? A: it is in the text above. B: in a later part. '
    "C: in a text on another subject. Reply with the letter."
)
DOES_IT_FIT = (
    "I propose a next point for this text. Is it A: a good next point, B: a repeat of what you already "
    "wrote, or C: unrelated to the topic? Reply with the letter.\nPoint: {}"
)
NEVER_COVERED = "The migration of Arctic terns on Tuesdays"
COVERED, OFF_SUBJECT = "is already covered", "does not follow from the text"
REVIEW = (
    "Steps left in the plan: {steps}\nProblems found: {problems}.\n"
    f"Reply OK to keep these steps, {END} if nothing is left to say, or {OPEN} and new steps "
    "for the rest (step_1: ...), of at most 7 words each, in the same language."
)
