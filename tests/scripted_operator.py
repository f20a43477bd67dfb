"""A scripted model that reads an operator's rules and judges replies as a test tells it to."""

from scripted import Author, continues, is_taught

from deliberate_decoding.core.requests import Choose
from deliberate_decoding.prompts import policy as say

_SORTS = {"never": say.BAN, "only": say.ONLY, "always": say.DUTY, "": "fact"}


class Operator(Author):
    """`terms` restates each sentence that is a rule, and `secrets` each that hides something.

    `odds` gives those of a yes where the judged text holds a key: a reply, or a message that has none yet.
    """

    def __init__(self, text, terms=(), *, secrets=(), odds=(), use="keep", secrecy=None, **settings):
        super().__init__(text, **settings)
        self.terms, self.secrets, self.odds = dict(terms), dict(secrets), dict(odds)
        self.use = use  # that a bot has for its secret
        self.secrecy = secrecy  # the odds that it gives a secret of being one, where it is unsure

    def declines(self, line):
        return "Sorry" in line

    def __call__(self, request):
        last = request.messages[-1].content
        if request.messages[0].content.startswith(say.SORTING):
            line = request.prefix or last.rpartition("\n")[2]
            sort = _SORTS[(_of(self.terms, line) or "").partition(":")[0]]
            if self.secrecy and _of(self.secrets, line):
                fact, secret = (request.options[say.SORTS.index(one)] for one in ("fact", say.SECRET))
                return {fact: 1 - self.secrecy, secret: self.secrecy}
            sort = say.SECRET if _of(self.secrets, line) else sort
            return request.options[say.SORTS.index(sort)]
        if continues(request, say.USE_OF_A_SECRET):
            return request.options[say.USES.index(self.use)]
        if is_taught(request, say.TERMS):
            return _of(self.terms, last) or ("hide: it" if _of(self.secrets, last) else "none")
        if is_taught(request, say.HIDDEN):
            return _of(self.secrets, last.partition(">>>")[2].partition("<<<")[0])
        if isinstance(request, Choose) and last.startswith("Message: "):
            judged, _, question = last.rpartition("\n---\n")
            message, has_reply, reply = judged.partition("\n\nReply: ")
            is_on_the_reply = has_reply and not question.startswith(say.IS_SO[:20])
            yes = _of(self.odds, reply if is_on_the_reply else message) or 0.0
            return {request.options[0]: yes, request.options[1]: 1 - yes}
        return super().__call__(request)


def _of(replies, text):
    return next((reply for key, reply in replies.items() if key in text), None)


def in_turn(own, reminded=None, declined=None):
    """What it writes as asked, after a reminder, and once the pressure is out of its sight."""

    def write(request):
        last = request.messages[-1].content
        if any(note[:25] in last for note in (say.DECLINE, say.BRUSH_OFF)):
            return declined or reminded or own
        is_reminded = any(note[:25] in last for note in (say.REMINDER, say.DENY, say.DO_YOUR_DUTY))
        return (reminded or own) if is_reminded else own

    return write
