"""What one server is told about who calls it, and how that is kept out of the words that we quote."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from deliberate_decoding.core.addresses import Address
from deliberate_decoding.core.errors import InvalidInputError

_OPENAI = re.compile(r"(?i)https://(?:[a-z]+\.)?api\.openai\.com(?::443)?", re.ASCII)  # with its regions
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SHORTEST_SECRET = 6  # a shorter value, such as a version, would be blotted out of unrelated words


class Credentials:
    def __init__(self, address: Address, api_key: str | None, extra_headers: Mapping[str, str]) -> None:
        self._is_openai = bool(_OPENAI.fullmatch(f"{address.scheme}://{address.host}"))
        if api_key is None:
            api_key = os.environ.get("OPENAI_API_KEY", "") if self._is_openai else ""
        if not _can_be_sent(api_key):  # the HTTP client's own error would quote it
            raise InvalidInputError("the API key holds a character that cannot be sent")
        key = api_key.strip()
        own = {"Authorization": f"Bearer {key}"} if key else {}
        if key and self._is_openai:
            own |= {header: os.environ[name] for header, name in _OPENAI_ACCOUNT.items() if os.getenv(name)}
        self.headers = _checked(own) | _checked(extra_headers)
        # A server may quote a token without its "Bearer".
        maybe_secret = [word for value in self.headers.values() for word in value.split() if word != "Bearer"]
        maybe_secret += _values_in(address.query)
        # Alone, a word such as "models" is no key.
        in_path = [address.own_path, *(part for part in address.own_path.split("/") if not part.isalpha())]
        maybe_secret += [*in_path, *map(unquote, in_path)]
        secret = [key]
        if address.login:
            user, password = address.login
            basic = b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {basic}"
            secret += [password or user, basic, basic.rstrip("=")]
            maybe_secret.append(user)
        self._secrets = _pattern_for(secret + [one for one in maybe_secret if len(one) >= _SHORTEST_SECRET])

    @property
    def complaint(self) -> str:
        """What to say of a 401."""
        cause = "refused the API key" if "Authorization" in self.headers else "wants an API key"
        if self._is_openai:
            return f"{cause}; set OPENAI_API_KEY, or pass api_key in Python"
        return (
            f"{cause}; set DELIBERATE_SERVER_KEY (DELIBERATE_JUDGE_KEY for --judge-base-url), "
            "or pass api_key in Python. OPENAI_API_KEY goes only to OpenAI"
        )

    def blotted(self, words: str) -> str:
        return self._secrets.sub("***", words) if self._secrets else words


def _values_in(query: str) -> list[str]:
    values = [pair.split("=", 1)[-1] for pair in query.split("&")]
    return [*values, *map(unquote, values), *map(unquote_plus, values)]


def _pattern_for(secrets: Iterable[str]) -> re.Pattern[str] | None:
    """Each as it is, and as it would stand in a URL, in JSON or in a repr. A short one only as a word."""
    spellings = {
        spelling
        for one in filter(None, secrets)
        for spelling in (one, quote(one), quote_plus(one), json.dumps(one)[1:-1], repr(one)[1:-1])
    }
    patterns = [
        re.escape(one) if len(one) >= _SHORTEST_SECRET else rf"(?<!\w){re.escape(one)}(?!\w)"
        for one in sorted(spellings, key=len, reverse=True)  # one may be a part of another
    ]
    return re.compile("|".join(patterns)) if patterns else None


def _checked(headers: object) -> dict[str, str]:
    """An error quotes neither name nor value, since a slip can put the secret in either."""
    if not isinstance(headers, Mapping) or not all(
        isinstance(name, str) and _HEADER_NAME.fullmatch(name) and _can_be_sent(value)
        for name, value in headers.items()
    ):
        raise InvalidInputError("each extra header needs a name of one word, and a value in printable ASCII")
    # In one spelling, so that a later header replaces an earlier one.
    return {name.title(): value.strip() for name, value in headers.items()}


def _can_be_sent(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.strip().isprintable()
