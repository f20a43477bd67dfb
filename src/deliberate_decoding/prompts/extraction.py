"""Whether a JSON answer is taken from a text, and whether the text gives each of its fields."""

from collections.abc import Sequence

from deliberate_decoding.core.messages import Fixed
from deliberate_decoding.prompts.teaching import Dialogue

IS_COPIED = Fixed("""\
A request is answered in JSON, with the fields that are named. Are their values to be copied from the text \
that the request gives (copy)? Or are they to be made up, recalled, judged or worked out (other)?

Extract the order. Two lamps for Ms Ito, to 5 Elm Road. | customer, quantity, address => copy
Invent a villain for my game, about 40 years old. | name, age, weapon => other
Придумай план тренировки на 30 минут. | exercises, minutes => other
Добрый день! Это Павел, хочу записаться на пятницу. | name, day, phone => copy
Is this spam? "You have won $500, call 555 0199" | is_spam, reason => other
Tell me about Jupiter. | name, moons, radius_km => other
Turn these notes into a ticket: printer on floor 2 jams, says Kim | reporter, device, floor, priority => copy
Which of 91, 97 and 111 is prime? | answer => other
""")
COPY_OR_OTHER = ("copy", "other")

IS_A_FACT = Fixed("""\
Is a field's value a fact that someone must have given (fact)? Or is it for the assistant to write, judge or \
choose (own)?

send_sms: phone = "+15550100" => fact
send_sms: text = "I am ill today." => own
ticket: priority = "high" => own
top_up: amount = 500 => fact
search: limit = 10 => own
order_taxi: destination = "Airport" => fact
list_files: directory = "src" => own
listing: has_balcony = true => fact
search: query = "Mars news" => own
set_alarm: time = "07:00" => fact
report: summary = "Sales fell in May." => own
cancel_plan: account = "user_account" => fact
""")
FACT_OR_OWN = ("fact", "own")
OF_A_RECORD = "record: {} = {}"

STATED, MISSING, FREE = "stated", "missing", "free"
ASKS_FOR = " asks for"
IN_THE_WORDS = f' {STATED}, in the words "'
# For a model whose turn cannot be begun for it.
ALL_AT_ONCE = (
    f'Write one such line for each of these, and after "{STATED}" add the words that give it, '
    "in double quotes:\n{}"
)

IS_ABOUT = "The record is about"
VALUE_IS, IS_THAT = '"{}" is', " {}. Is that the {} of {}?"
IS_STATED = Dialogue(
    "Say what the record is about. Then say what a value is in the text, or whether the text states the very "
    "thing that a field asks for.",
    "",
    (
        (
            "Fill in the insurance form.\n\nRavi Shah wants to insure his boat, built in 2009. His neighbour "
            "pays $700 a year for hers. The engine has 150 hp. Write to ravi@shah.example.",
            "The record is about Ravi's boat.\n"
            "boat_year asks for the year in which Ravi's boat was built: stated\n"
            '"700" is what his neighbour pays a year. Is that the annual premium for Ravi\'s boat? No\n'
            "length_m asks for the length of Ravi's boat: missing\n"
            '"ravi@shah.example" is where to write to Ravi. '
            "Is that the email address of the owner of Ravi's boat? Yes",
        ),
        (
            "Извлеки данные о курсе.\n\nКурс начнётся 5 сентября в Самаре. В зале 60 мест. Ведёт Пётр Юдин, "
            "учебник стоит 1200 рублей.",
            "The record is about the course in Samara.\n"
            '"Пётр Юдин" is who leads the course. Is that the teacher of the course in Samara? Yes\n'
            "price_rub asks for the price of the course in Samara: missing\n"
            '"60" is the number of seats in the room. '
            "Is that the number of students on the course in Samara? No\n"
            "city asks for the city of the course in Samara: stated",
        ),
    ),
)

MEANS = Fixed("""\
Say in plain words what each field of a record asks for.

Ravi's boat | annual_premium => the annual premium for Ravi's boat
the order of chairs | buyer_phone => the phone number of the buyer of the chairs
the course in Samara | price_rub => the price of the course in Samara
Mia's gym membership | start_date => the date on which Mia's gym membership starts
""")
FIELD_OF = "{} | {}"


def checked(standing: Sequence[str], lacking: Sequence[str]) -> str:
    kept = f" These values stand: {', '.join(standing)}." * bool(standing)
    return f"(The text does not give {', '.join(lacking)}, so put null there or leave it out.{kept})"
