"""Patterns for the formats of JSON Schema, and for the usual spellings of what Pydantic parses."""

from collections.abc import Sequence

from deliberate_decoding.backends.grammar import escape

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_DAY}|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
_HOURS_AND_MINUTES = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_SECONDS = r"[0-5][0-9](?:\.[0-9]+)?"
ZONE = f"(?:[Zz]|[+-]{_HOURS_AND_MINUTES})"
_AMOUNT = "[0-9]{1,5}"
_LAST = rf"{_AMOUNT}(?:\.[0-9]{{1,6}})?"
_IN_A_DAY = f"T(?:{_AMOUNT}H(?:{_AMOUNT}M)?(?:{_LAST}S)?|{_AMOUNT}M(?:{_LAST}S)?|{_LAST}S)"
_IN_DAYS = f"(?:{_AMOUNT}Y(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?|{_AMOUNT}M(?:{_AMOUNT}D)?|{_AMOUNT}[DW])"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9a-fA-F]{1,4}"


def _groups(most: int) -> str:
    return f"(?:{_GROUP}(?::{_GROUP}){{0,{most - 1}}})?" if most else ""


_SHORTENED = "|".join(f"{_groups(before)}::{_groups(7 - before)}" for before in range(8))
_BEFORE_IPV4 = "|".join(f"{_groups(before)}::(?:{_GROUP}:){{0,{5 - before}}}" for before in range(6))
_IPV6 = f"(?:{_GROUP}(?::{_GROUP}){{7}}|{_SHORTENED}|(?:(?:{_GROUP}:){{6}}|{_BEFORE_IPV4}){_IPV4})"
_WITH_PREFIX = {
    "v4": f"{_IPV4}/(?:3[0-2]|[12]?[0-9])",
    "v6": f"{_IPV6}/(?:12[0-8]|1[01][0-9]|[1-9]?[0-9])",
}
_WITH_PREFIX["vany"] = "|".join(_WITH_PREFIX.values())

_LETTERS = "a-zA-ZÀ-ῼぁ-힣"  # of most scripts, in a form that servers take too
_LABEL = f"[{_LETTERS}0-9]+(?:-+[{_LETTERS}0-9]+)*"
# A host that ends in a number is read as an address.
_HOST = rf"(?:(?:{_LABEL}\.)*[{_LETTERS}](?:-*{_LABEL})?|{_IPV4}|\[{_IPV6}\])"
_PORT = "(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_LOGIN = "[a-zA-Z0-9._~-]+(?::[a-zA-Z0-9._~%!$*+-]*)?@"
_IN_A_PATH = r'[^\s"<>\\\x00-\x1f]'
_EMAIL = rf"[{_LETTERS}0-9_%+'-]+(?:\.[{_LETTERS}0-9_%+'-]+)*@(?:{_LABEL}\.)+[{_LETTERS}]{{2,}}"

INTEGER = "-?(?:0|[1-9][0-9]*)"
_UNSIGNED = r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"
NUMBER = f"-?{_UNSIGNED}"
COMPLEX = f"{NUMBER}(?:j|[+-]{_UNSIGNED}j)?"
NAIVE_TIME = f"{_HOURS_AND_MINUTES}(?::{_SECONDS})?"
NAIVE_DATETIME = f"{_DATE}[Tt ]{NAIVE_TIME}"
DURATION = f"-?P(?:{_IN_DAYS}(?:{_IN_A_DAY})?|{_IN_A_DAY})"


def _uuid(version: str = "[0-9a-fA-F]", variant: str = "[0-9a-fA-F]") -> str:
    digits = "[0-9a-fA-F]"
    return f"{digits}{{8}}-{digits}{{4}}-{version}{digits}{{3}}-{variant}{digits}{{3}}-{digits}{{12}}"


def _base64(digit: str) -> str:
    return f"(?:{digit}{{4}})*(?:{digit}{{2}}==|{digit}{{3}}=)?"


_STANDARD_TIME = rf"{_HOURS_AND_MINUTES}:(?:[0-5][0-9]|60)(?:\.[0-9]+)?{ZONE}"
_STANDARD_IN_A_DAY = "T(?:[0-9]+H(?:[0-9]+M)?(?:[0-9]+S)?|[0-9]+M(?:[0-9]+S)?|[0-9]+S)"
_STANDARD_IN_DAYS = "(?:[0-9]+Y(?:[0-9]+M)?(?:[0-9]+D)?|[0-9]+M(?:[0-9]+D)?|[0-9]+D)"
_STANDARD_LABEL = "[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
_HOSTNAME = rf"{_STANDARD_LABEL}(?:\.{_STANDARD_LABEL})*"
_ATOM = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+"
_IN_A_URI = "(?:[a-zA-Z0-9._~!$&'()*+,;=:@/?-]|%[0-9a-fA-F]{2})*"

# These are checked as well as masked.
STANDARD = {
    "date": _DATE,
    "time": _STANDARD_TIME,
    "date-time": f"{_DATE}[Tt]{_STANDARD_TIME}",
    "duration": f"P(?:{_STANDARD_IN_DAYS}(?:{_STANDARD_IN_A_DAY})?|{_STANDARD_IN_A_DAY}|[0-9]+W)",
    "email": rf"{_ATOM}(?:\.{_ATOM})*@(?:{_HOSTNAME}|\[{_IPV4}\])",
    "hostname": _HOSTNAME,
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "uri": rf"[a-zA-Z][a-zA-Z0-9+.-]*:(?://(?:{_LOGIN})?\[{_IPV6}\])?{_IN_A_URI}(?:#{_IN_A_URI})?",
    "uuid": _uuid(),
}
# As Pydantic reads them.
OF_FORMAT = {
    "date": _DATE,
    "time": f"{NAIVE_TIME}{ZONE}?",
    "date-time": f"{NAIVE_DATETIME}{ZONE}?",
    "duration": DURATION,
    "email": _EMAIL,
    "name-email": rf"{_EMAIL}|\w+(?: \w+)* <{_EMAIL}>",
    "uuid": _uuid(),
    **{f"uuid{version}": _uuid(str(version), "[89abAB]") for version in range(1, 9)},
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "ipvanyaddress": f"{_IPV4}|{_IPV6}",
    **{f"ip{v}{kind}": text for v, text in _WITH_PREFIX.items() for kind in ("interface", "network")},
    "fraction": f"{NUMBER}|{INTEGER}/[1-9][0-9]*",
    "base64": _base64("[A-Za-z0-9+/]"),
    "base64url": _base64("[A-Za-z0-9_-]"),
}


def whole(pattern: str) -> str:
    """A schema's pattern is searched for, unless it is anchored."""
    return f"^(?:{pattern})$"


def url(schemes: Sequence[str] | None) -> str:
    rest = f"//(?:{_LOGIN})?{_HOST}(?::{_PORT})?(?:[/?#]{_IN_A_PATH}*)?"
    file = f"file:///{_IN_A_PATH}*"
    if not schemes:
        return f"[a-z][a-z0-9+.-]*:{rest}|{file}|(?:mailto|tel|urn|data):[a-zA-Z0-9+]{_IN_A_PATH}*"
    return "|".join(file if scheme == "file" else f"{escape(scheme)}:{rest}" for scheme in schemes)
