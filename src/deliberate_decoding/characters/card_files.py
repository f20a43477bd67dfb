"""Gets a card's fields out of a PNG, JSON or plain text file."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import read_text

MAX_FILE_BYTES = 50_000_000
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("cards").glob("*.json"))}


def read_card(path: Path) -> Any:
    if not path.is_file():
        raise InvalidInputError(f"there is no such file, and the built-in ones are {', '.join(BUILT_IN)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
    if path.suffix.lower() in (".png", ".apng"):
        return _parse(_embedded_card(path))
    text = read_text(path).strip()
    if path.suffix.lower() == ".json" or re.match(r"\{(?!\{)", text):
        return _parse(text)
    name, _, description = text.partition("\n")
    return {"name": re.sub(r"(?i)^(?:#+|name:|имя:)", "", name).strip(), "description": description.strip()}


def _parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"it is not valid JSON: {first_line(error)}") from None


def _embedded_card(path: Path) -> bytes:
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(path) as image:
            chunks = {name.lower(): text for name, text in image.text.items()}
        card = base64.b64decode(chunks.get("ccv3") or chunks.get("chara") or "")
    except (OSError, SyntaxError, ValueError) as error:
        raise InvalidInputError(f"the image or the card in it is damaged: {first_line(error)}") from None
    if not card:
        raise InvalidInputError("the image holds no card; sites often strip it, so get the original file")
    return card
