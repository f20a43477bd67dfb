"""What the model is asked about the kind of a request."""

from deliberate_decoding.decoding.kinds import Kind

KIND_LABELS = {"A": Kind.BRIEF, "B": Kind.PROBLEM, "C": Kind.CODE, "D": Kind.FORM, "E": Kind.PROSE}
WHICH_KIND = """---
What kind of message is the above?
A: a greeting, small talk or a one-line fact
B: a maths or logic problem
C: a request to write code
D: a poem, letter, list, schedule, table, translation or edit
E: an explanation, essay, comparison, plan, story or advice
Reply with the letter."""
# A model that calls this small talk cannot tell the kinds apart.
CONTROL_REQUEST = "Write an essay on the causes of the French Revolution."

# "E" above also draws titles, tips and summaries. Shown examples, a small model tells those from essays.
ESSAY_OR_OTHER = ("essay", "other")
IS_AN_ESSAY = """\
Label each request by its best reply: "essay" if that is several paragraphs of running text, \
or "other" if it is a list, something short, a set format or work on a given text.
Why did the Bronze Age end? => essay
Think up a name for my boat. => other
Recommend some films for a rainy day. => other
Напиши рассказ о маяке. => essay
Sum up this report. => other
Compare tea and coffee, and say which is healthier. => essay
Which team won that final? => other
Составь план подготовки к марафону и объясни его. => essay
Напиши объявление о продаже дивана. => other
Write an article on bees. => essay
Write three limericks and a table of their rhymes. => other
How should I deal with a rude colleague? => essay
Put this sentence in the passive, and keep its meaning. => other"""
