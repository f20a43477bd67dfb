"""Patterns for the strings that Pydantic parses. Each allows the usual spellings, and only valid ones."""

from collections.abc import Sequence

from deliberate_decoding.backends.grammar import escape

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_DAY}|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
_HOURS_AND_MINUTES = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_HOURS_AND_MINUTES}:[0-5][0-9](?:\.[0-9]{{1,6}})?"
_ZONE = f"(?:Z|[+-]{_HOURS_AND_MINUTES})"
_AMOUNT = "[0-9]{1,5}"
_IN_A_DAY = f"T(?:{_AMOUNT}H(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?|{_AMOUNT}M(?:{_AMOUNT}S)?|{_AMOUNT}S)"
_IN_DAYS = f"(?:{_AMOUNT}Y(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?|{_AMOUNT}M(?:{_AMOUNT}D)?|{_AMOUNT}[DW])"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9a-fA-F]{1,4}"


def _groups(most: int) -> str:
    return f"(?:{_GROUP}(?::{_GROUP}){{0,{most - 1}}})?" if most else ""


_SHORTENED = "|".join(f"{_groups(before)}::{_groups(7 - before)}" for before in range(8))
_IPV6 = f"(?:{_GROUP}(?::{_GROUP}){{7}}|{_SHORTENED})"
_WITH_PREFIX = {
    "v4": f"{_IPV4}/(?:3[0-2]|[12]?[0-9])",
    "v6": f"{_IPV6}/(?:12[0-8]|1[01][0-9]|[1-9]?[0-9])",
}
_WITH_PREFIX["vany"] = "|".join(_WITH_PREFIX.values())

_LABEL = "[a-zA-Z0-9]+(?:-[a-zA-Z0-9]+)*"
# A host that ends in a number is read as an address.
_HOST = rf"(?:(?:{_LABEL}\.)*[a-zA-Z](?:-?{_LABEL})?|{_IPV4}|\[{_IPV6}\])"
_PORT = "(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_LOGIN = "[a-zA-Z0-9._~-]+(?::[a-zA-Z0-9._~%!$*+-]*)?@"
_IN_A_PATH = r'[^\s"<>\\\x00-\x1f]'
_EMAIL = rf"[a-zA-Z0-9_%+'-]+(?:\.[a-zA-Z0-9_%+'-]+)*@(?:{_LABEL}\.)+[a-zA-Z]{{2,}}"

INTEGER = "-?(?:0|[1-9][0-9]*)"
_UNSIGNED = r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
NUMBER = f"-?{_UNSIGNED}"
COMPLEX = f"{NUMBER}(?:j|[+-]{_UNSIGNED}j)?"
NAIVE_TIME, NAIVE_DATETIME = _TIME, f"{_DATE}T{_TIME}"


def _uuid(version: str = "[0-9a-fA-F]", variant: str = "[0-9a-fA-F]") -> str:
    digits = "[0-9a-fA-F]"
    return f"{digits}{{8}}-{digits}{{4}}-{version}{digits}{{3}}-{variant}{digits}{{3}}-{digits}{{12}}"


def _base64(digit: str) -> str:
    return f"(?:{digit}{{4}})*(?:{digit}{{2}}==|{digit}{{3}}=)?"


OF_FORMAT = {
    "date": _DATE,
    "time": _TIME + _ZONE,
    "date-time": NAIVE_DATETIME + _ZONE,
    "duration": f"P(?:{_IN_DAYS}(?:{_IN_A_DAY})?|{_IN_A_DAY})",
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


def decimal(digits: int | None, places: int | None) -> str:
    """With at most so many digits in all, and so many of them after the point."""

    def fraction(most: int | None) -> str:
        return "" if most == 0 else rf"(?:\.[0-9]{{1,{most or ''}}})?"

    if digits is None:
        return INTEGER + fraction(places)
    before = range(digits - (places or 0) + 1)
    starts = [f"[1-9][0-9]{{{count - 1}}}" if count else "0" for count in before]
    spellings = (
        start + fraction(digits - count if places is None else places) for count, start in enumerate(starts)
    )
    return f"-?(?:{'|'.join(spellings)})"
