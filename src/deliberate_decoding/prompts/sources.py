"""Questions about a document, and about what an answer says of it."""

from collections.abc import Sequence

from deliberate_decoding.core.messages import Fixed

# In these lists of labels, the first is the one under which nothing is done.
DOCUMENT, CODE = "document", "code"
GENRES = "chat", DOCUMENT, CODE
GENRE = Fixed("""\
Label each text: document (it holds an article, rules, a manual, a letter, notes or a report), \
chat (someone's own situation, a puzzle, or only instructions for an assistant) or code.
My sister moved in last May and never pays. … When can I ask her to go? => chat
Who chaired it? Board minutes, 2 May. The budget was … The meeting closed at nine. => document
You are a kind coach. Be brief, and never … End with a question. => chat
Договор поставки. Срок действия — один год. … Есть ли штраф? Можно ли вернуть товар? => document
A farm has 40 hens. Each lays 5 eggs a week. … How many boxes are needed? => chat
def load(path): rows = open(path).read() … Why is this slow? => code
You help our staff. Answer from this: Returns. Goods may … within 30 days. => document
Мы переезжаем в Казань летом. У нас двое детей … Какие там районы? Сколько стоит аренда? => chat
Помоги составить письмо в банк. Карту заблокировали, в чате молчат … Попроси объяснить причину. => chat
Hi all, the office moves on 3 June. Pack by … Best, Jo. What must I do? => document""")

EDIT, FACT, OPINION = "edit", "fact", "opinion"
PURPOSES = EDIT, FACT, "summary", OPINION
PURPOSE = Fixed("""\
Each message comes with a text. Label what it wants: fact (things to look up in the text), \
summary (of all of it), opinion (advice, a verdict or new writing) or edit (to translate, reword or fix it).
Do you ship to Norway, and who pays? => fact
Put into French: Dear Ann, we met on … Will you come? Yours, Bo => edit
О чём это? => summary
Резюме. Пётр Ильин, инженер … Стоит ли его нанять? Что бы ты улучшил? => opinion
Договор поставки. Срок — один год. … Назови срок оплаты и есть ли штраф. => fact
Write a poem about it. => opinion
Using the leaflet, tell me whether I may swim there and how to book. => fact
Make it less formal. The board has resolved … with effect from May. => edit
Is this a good offer? => opinion
Изложи суть: Ким: запуск переносим на июнь … Радж: согласен. => summary
Who chaired it? When is the vote? Board minutes … The meeting closed at nine. => fact""")

KEYWORDS = Fixed("""\
For each question, give a few words that would stand near its answer, in the text's language.
Can I quit early? And who fixes the boiler? (in English) => terminate notice cancel; boiler repair heating
Сколько стоит доставка? (in English) => delivery shipping cost fee
Кто отвечает за ключи? (in Russian) => ключи ответственный хранение выдача""")
IN_A_TEXT, ITS_LANGUAGE = "{} (in {})", "the same language"
GAP = "\n\n[…]\n\n"
IS_IT_THERE = "---\nIs there a text above? Yes or No."
ANSWERS_IT = (
    "{part}\n\n---\nDo not answer yet. I will ask: {request}\n"
    "Does the text above answer any of that? Yes or No."
)
NOTES_ON_A_PART = (
    "{part}\n\n---\nThat is one part of a long text, on which I will later ask: {request}\n"
    "For now, sum up only this part in 3 to 5 short sentences, in its own language. "
    "Keep its main names, numbers and dates exactly."
)
NOTES = "(The text in short, part by part:)\n\n{}"

GAP_OR_CLAIM = ("gap", "claim")
TELLS_OF_A_GAP = Fixed("""\
Label each sentence: gap (it only says that a text does not tell something) or claim (it states or guesses).
The notice does not mention parking. => gap
The office opens at nine. => claim
Dogs are not mentioned, so they are probably banned. => claim
О сроке доставки в договоре ничего не сказано. => gap
Цена не указана, но обычно это стоит недорого. => claim
No, breakfast is not included. => claim
As for the fee, the rules do not explicitly say whether there is one. => gap
I do not have any information on refunds. => gap
Оформлять визу не нужно. => claim""")
# In a whole sentence, a small model overlooks the guess that follows a true beginning.
GUESS_OR_DETAIL = ("guess", "detail")
GUESSES = Fixed("""\
Label each ending of a sentence: guess (it infers or supposes something) or detail.
… so they are not allowed. => guess
… the rules do not say whether there is one. => detail
… когда привезут товар. => detail
… значит, платить не нужно. => guess
… but it is usually about a week. => guess
… but it does name the author. => detail
… such as fees or opening hours. => detail
… но, скорее всего, это бесплатно. => guess""")
ENDING = "… {}"
NAME_OR_WORD = ("name", "word")
IS_A_NAME = Fixed("""\
Label each one: name (of a person, a place, a firm or a month) or word.
However => word
Okoro => name
Стоимость => word
Лиссабоне => name
Vertrag => word
Deadline => word
Initech => name""")
IS_SAID = '---\nDo not answer yet. Statement: "{}"\nDoes the text above say this? Yes or No.'
POINT = (
    '---\nDo not answer yet. Statement: "{}"\nCopy the sentence of the text that says this, word for word.'
)
IS_ON_THE_TEXT = "---\nDo not answer yet. Is my last message on the subject of the text above? Yes or No."


def checked(
    borne_out: Sequence[str], strays: Sequence[str], language: str | None, *, is_question: bool, is_seen: bool
) -> str:
    """A model copies a wrong sentence that it is shown, so it is shown only the right ones.

    A user who has not seen the text, such as a system prompt, would not know what "the text" means.
    """
    gap = "the text does not say" if is_seen else "you do not have that information"
    lines = [f"- {claim}" for claim in borne_out]
    said = ["The text bears out only this:", *lines] * bool(lines)
    said += [f"The text has no {', '.join(strays)}."] * bool(strays)
    said.append(
        "Answer each question briefly, from the text alone. Where the text does not answer one, "
        f"say only that {gap}. Do not guess."
        if is_question
        else "Use only the names, numbers and dates that the text gives."
    )
    return "\n".join(said) + f" Write in {language}, unless asked otherwise." * (
        language not in (None, "English")
    )
