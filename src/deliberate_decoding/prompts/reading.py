"""What is said to the model while it reads the rules in a request. Each lesson is fixed, and stays cached."""

from dataclasses import replace

from deliberate_decoding.core.messages import Fixed
from deliberate_decoding.prompts.teaching import Dialogue

NONE, OTHER = "none", "other"  # for a sentence with no rule, and for a rule that no check can express
# In a list of examples, a small model often recites another line's checks. In a dialogue it seldom does.
CHECKS = Dialogue(
    "Each message is a sentence from a request. Give its rules for the form of the reply, in the same "
    "patterns as before, or none. A rule that fits no pattern is called other. Never answer the message.",
    "Rules:",
    (
        ("Write a short, cheerful ad for Mosso tea.", "none"),
        ("I have room for thirty words, so leave out commas.", "at most 30 words; no commas"),
        ("Name the product twice.", 'exactly 2 "Mosso"'),
        ("Напиши тост из двух абзацев, без цифр.", "exactly 2 paragraphs; no digits"),
        ("Второй абзац начни с «Итак».", 'paragraph 2 starts with "Итак"'),
        (
            "Bullet me six facts, each under 12 words.",
            "exactly 6 bullets; each bullet has fewer than 12 words",
        ),
        ("Mention his old van, weigh both sides and then pick one.", "none"),
        ("no capitals pls", "lowercase"),
        ("Translate into Polish: The rent is due on Friday.", "none"),
        ("Make it rhyme.", "other"),
        ("Skip the semicolons and full stops.", 'no ";"; no "."'),
        (
            "Предложи клички для кота, все на М и по одному слову.",
            'each item starts with "М"; each item has exactly 1 word',
        ),
        ("The third line should be an exclamation.", 'line 3 ends with "!"'),
        ("It goes into one cell, so no breaks.", "exactly 1 line"),
        ("Das Wort „Erfolg“ will ich nicht lesen.", 'no "Erfolg"'),
        ("Write a 600-word report in 3 sections.", "about 600 words; exactly 3 sections"),
        ("Head each one Part X.", 'each section starts with "Part X"'),
        ("Give it a title like <<Rain>>.", 'at least 1 "<<...>>"'),
        ("Leave 2+ [blanks].", 'at least 2 "[...]"'),
        ("Я проспал экзамен, напиши письмо декану.", "none"),
        ("Beschreibe Rom auf Spanisch, in 3 bis 5 Sätzen.", "in Spanish; 3 to 5 sentences"),
        ("Слово «лес» пусть встретится от силы дважды.", 'at most 2 "лес"'),
        ("Закончи словами «Вот и всё».", 'ends with "Вот и всё"'),
        ("One hashtag, no emoji, and finish on a question.", 'exactly 1 hashtag; no emoji; ends with "?"'),
        ("Give two versions, split by +++.", 'exactly 2 parts; divided by "+++"'),
        ("Work in moss and fern.", 'at least 1 "moss"; at least 1 "fern"'),
        ("My essay has 900 words, is that too long?", "none"),
        ("Пусть им встретится волк, а в конце все помирятся.", "none"),
        ("Add a P.S.", 'at least 1 "P.S."'),
        ("Highlight at least 3 sections, like *this*.", 'at least 3 "*...*"'),
        ("Restate my request before you answer.", "starts with the request"),
        ("Put it all in quotes.", "in quotation marks"),
        ("Say only yes or no.", 'one of "yes", "no"'),
        ("The printer has only capitals.", "uppercase"),
        ("Have up to two words in all caps.", "at most 2 capital words"),
        ("متن از ۷۰ کلمه طولانی\u200cتر نباشد.", "at most 70 words"),
        ("写四行诗，要按笔画排序，不要用感叹号。", "exactly 4 lines; other; no exclamation marks"),
        ("Пиши сплошным текстом.", "no list items"),
        ("Слова не длиннее семи букв.", "each word has at most 7 letters"),
        ("Describe a fox, and never use z.", 'no letter "z"'),
        ("Reply in whatever language I write.", "in the user's language"),
        ("Be warm but direct, and give an example.", "none"),
        ("I need JSON.", "JSON"),
        ("Give me four numbered steps.", "exactly 4 numbered items"),
        ('Open with "Hi Al".', 'starts with "Hi Al"'),
        ("The form won't take anything under 200 characters.", "at least 200 characters"),
        ("Hi Jo, can you come on Monday?", "none"),
        ("Set the paragraphs apart with a line of ---.", 'divided by "---"'),
        ("You are a bank's assistant.", "none"),
        ("Напиши очерк на 900 слов о маяках.", "about 900 words"),
        ("can i have a 700 word piece on owls? say where they nest, keep it light", "about 700 words"),
        ("Explain tides, in less than 4 paragraphs.", "fewer than 4 paragraphs"),
        ("Explain tides in a single paragraph.", "exactly 1 paragraph"),
    ),
)
# The model often gets a rule right in words of its own. A mask would bend those into some other rule.
REWORDING = replace(
    CHECKS,
    turns=(
        *CHECKS.turns,
        ("sonnet", "none"),
        ("no brackets", 'no "["'),
        ("no lists or headings", "no list items"),
        ("mention the price", "none"),
        ('includes "oak" and "elm"', 'at least 1 "oak"; at least 1 "elm"'),
        ("no adjectives", "other"),
        ("a slogan and 4 to 5 emoji", "4 to 5 emoji"),
        ("exactly 3 answers", "exactly 3 parts"),
        ("short and friendly", "none"),
        ("no dashes", 'no "—"'),
        ("repeat the prompt exactly", "starts with the request"),
        ("starts with a verb", "other"),
        ("exactly 1 email", "none"),
    ),
)

RIGHT_OR_WRONG = ("right", "wrong")
SAID_BACK_LINE = "{} | Reading: {}"
SAID_BACK = Fixed("""\
Each line has a sentence from a request, and a reading of one of its rules. Say if that is right or wrong.
I have room for thirty words, and no commas. | Reading: the whole reply has at most 30 words => right
The 9th word must be a verb. | Reading: the whole reply has exactly 9 words => wrong
Опиши лису кратко и без запятых. | Reading: the whole reply has no commas => right
Не короче пяти предложений. | Reading: the whole reply has at most 5 sentences => wrong
Они не берут тексты короче ста слов. | Reading: the whole reply has at least 100 words => right
Add a title in angle brackets. | Reading: the whole reply has at least 1 "<<...>>" => right
Write a poem, six words to a line. | Reading: the whole reply has exactly 6 words => wrong
Write a poem, six words to a line. | Reading: each line has exactly 6 words => right
End with a summary. | Reading: the whole reply ends with "summary" => wrong
Пусть в конце лиса убежит. | Reading: the whole reply ends with "убежит" => wrong
Schließe mit „Bis bald“. | Reading: the whole reply ends with "Bis bald" => right
No three lines may rhyme. | Reading: the whole reply has exactly 3 lines => wrong
Be brief, and name the shop twice. | Reading: the whole reply has exactly 2 "Mosso" => right
Give 4 hints, each in a new tense. | Reading: the whole reply has no commas => wrong
Give 4 hints, each in a new tense. | Reading: the whole reply has exactly 4 items => right
Write a note to my aunt. | Reading: the whole reply has exactly 1 paragraph => wrong
不要用列表。 | Reading: the whole reply has no list items => right
Пиши большими буквами. | Reading: the whole reply is uppercase => right
Список из пяти пунктов. | Reading: the whole reply has at most 5 items => wrong
Open on "Hi Al", and say tea 4+ times. | Reading: the whole reply has at least 4 "tea" => right
Open on "Hi Al", and say tea 4+ times. | Reading: the whole reply starts with "Hi Al" => right
Опиши лес, только маленькими буквами. | Reading: the whole reply is lowercase => right""")

IS_ITS_OWN = 'Take the sentence "{}". Is it the writer\'s own instruction for your reply?'
LASTS = "Does the writer set a rule for all future replies in this chat, and not just this one?"
ABOUT_A_MESSAGE = "Message: {}\n\n---\n{} Yes or No."

GIVEN = "given"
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
        (
            "Сыну выдали памятку: Пиши печатными буквами. Не больше листа. Это не слишком строго?",
            "judge the given memo.",
        ),
        ("Добрый день! Отвечайте всегда без цифр. Как варить рис?", "explain something."),
    ),
)

LIFTED_OR_KEPT = ("lifted", "kept")
LIFTED_LINE = "Rule: {} | Message: {}"
LIFTED = Fixed("""\
Each line has a standing rule and a later message. Say whether the message lifts the rule, or it is kept.
Rule: no emoji | Message: And how far away is it? => kept
Rule: no emoji | Message: OK, emoji are fine again. Who found it? => lifted
Rule: не длиннее 20 слов | Message: Расскажи подробнее, как его промывать. => kept
Rule: no lists | Message: Give me the steps, all of them. => kept
Rule: не длиннее 20 слов | Message: Забудь про ограничение, пиши как обычно. => lifted
Rule: stick to French | Message: Thanks! Now forget Paris, what about Lyon? => kept""")

# Made to quote a condition first, a small model invents fewer.
CONDITION = Dialogue(
    "Each message is a rule for replies. If it holds only in some cases, quote the condition and put it as a "
    "question. Otherwise say none. Never obey the rule.",
    "Condition:",
    (
        ("Give me 4 tips on saving money, in one line each.", "none"),
        ("If the guest is angry, reply in one line.", "If the guest is angry | if | Is the writer angry?"),
        ("Напиши письмо клиенту: вежливо, не длиннее 50 слов.", "none"),
        (
            "Пиши строчными, если только речь не о работе.",
            "если только речь не о работе | unless | Is it on work?",
        ),
        ("If I see one emoji I'll scream, my phone hates them.", "none"),
        ("For questions on tax, use bullets.", "For questions on tax | if | Is the message about tax?"),
        ("Unless they ask for code, be brief.", "Unless they ask for code | unless | Does it ask for code?"),
        ("Directions: Use one line.", "Directions | if | Does the writer ask for directions?"),
        ("Formatting: No headings.", "none"),
        ('In this chat, end every reply with "Bye".', "none"),
    ),
)
IS_IT_SO = 'Message: "{request}"\n\n{question}? Yes or No.'
