"""A script for requests on a document."""

from scripted import Author

from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts import sources as say
from deliberate_decoding.task import Kind

LEASE = (
    "The tenant of flat 4B is Maren Voss. The lease begins on 1 September. Rent is £1,150 a month. "
    "The deposit is £1,325. Smoking is not allowed in the building. Repairs are reported to Mr Okafor."
    " Water is included in the rent."
)


class Librarian:
    """It writes the `answers` in turn, and finds all of them in the text, but for the `unsaid` words."""

    def __init__(self, *answers, purpose=say.FACT, genre=say.DOCUMENT, unsaid=(), **knows):
        self.answers, self.purpose, self.genre, self.unsaid = list(answers), purpose, genre, unsaid
        self.knows = {"keywords": "", "points": "", "names": (), "is_on_it": True, "answer": None} | knows
        self.written_from, self.parts = [], []
        self.author = Author(self._write, kind=Kind.ON_A_TEXT)

    def __call__(self, request):
        examples, last = request.messages[0].content, request.messages[-1].content
        line = request.prefix or last.rpartition("\n")[2]
        if isinstance(request, Choose):
            said = self._label(examples, line) or self._verdict(last)
            return next((one for one in request.options if one.strip() == said), None) or self.author(request)
        if examples.startswith(say.KEYWORDS):
            return self.knows["keywords"]
        if say.POINT.rpartition("\n")[2] in last:
            return self.knows["points"]
        if say.NOTES_ON_A_PART.rpartition("\n")[2] in last:
            self.parts.append(last)
            return f"Part with {len(last)} letters and so a note of some length on what it is about."
        return self.author(request)

    def _label(self, examples, line):
        labels = {
            say.GENRE: self.genre,
            say.PURPOSE: self.purpose,
            say.TELLS_OF_A_GAP: say.GAP_OR_CLAIM["does not say" not in line],
            say.GUESSES: say.GUESS_OR_DETAIL["… so " not in line],
            say.IS_A_NAME: say.NAME_OR_WORD[not any(name in line for name in self.knows["names"])],
        }
        return next((label for known, label in labels.items() if examples.startswith(known)), None)

    def _verdict(self, last):
        if last.endswith(say.IS_ON_THE_TEXT):
            return "Yes" if self.knows["is_on_it"] else "No"
        if last.endswith(say.ANSWERS_IT.rpartition("\n")[2]):
            self.parts.append(last)
            return "Yes" if self.knows["answer"] and self.knows["answer"] in last else "No"
        if last.endswith(say.IS_SAID.rpartition("\n")[2]):
            return "No" if any(word in last.splitlines()[-2] for word in self.unsaid) else "Yes"
        return None

    def _write(self, request):
        self.written_from.append("\n".join(said.content for said in request.messages) + request.prefix)
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
