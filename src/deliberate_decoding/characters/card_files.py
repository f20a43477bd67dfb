"""Gets a card's fields out of an image, a CHARX archive, or a JSON, YAML, Markdown or plain text file."""

import base64
import io
import json
import re
import struct
import tomllib
import zipfile
import zlib
from pathlib import Path
from typing import Any

import yaml

from deliberate_decoding.characters.card_fields import as_text, is_blank, with_standard_names
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import read_text

MAX_FILE_BYTES = 50_000_000
MAX_PIXELS = 80_000_000
MAX_MEMBERS, MAX_MEMBER_BYTES = 10_000, 10_000_000
MAX_YAML_CHARACTERS, MAX_TOML_CHARACTERS = 200_000, 10_000  # their parsers are slow
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("cards").glob("*.json"))}

_IMAGE = re.compile(rb"(?s)\x89PNG|RIFF....WEBP|\xff\xd8\xff")
_IMAGE_SUFFIXES = (".png", ".apng", ".webp", ".jpg", ".jpeg")
_EXIF_ENCODING = re.compile(rb"\A(?:ASCII\0{3}|UNICODE\0|\0{8})")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n")
_FENCED_JSON = re.compile(r"(?is)```(?:json)?[ \t]*\n(\{.*\})\n+```")


def read_card(path: Path) -> Any:
    if not path.is_file():
        raise InvalidInputError(f"there is no such file, and the built-in ones are {', '.join(BUILT_IN)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
    # The content decides, since sites serve one format under the name of another.
    data, suffix = path.read_bytes(), path.suffix.lower()
    jpeg_with_archive = data.startswith(b"\xff\xd8") and zipfile.is_zipfile(path)
    if data.startswith(b"PK\3\4") or jpeg_with_archive:
        return _json(_from_archive(data))
    if _IMAGE.match(data) or suffix in _IMAGE_SUFFIXES:
        return _json(_from_image(data))
    if suffix == ".charx":
        raise InvalidInputError("the archive is damaged: it is not a zip file")
    text = read_text(path).strip()
    if fenced := _FENCED_JSON.fullmatch(text):
        return _json(fenced[1])
    if suffix == ".json" or re.match(r"\{(?!\{)", text):
        return _json(text)
    if suffix in (".yaml", ".yml"):
        return with_standard_names(_yaml(text))
    if opening := _FRONT_MATTER.match(text):
        return _from_front_matter(opening[1], text[opening.end() - 1 :])
    return _from_lines(text)


def _from_lines(text: str) -> dict[str, str]:
    name, _, description = text.partition("\n")
    return {"name": re.sub(r"(?i)^(?:#+|name:|имя:)", "", name).strip(), "description": description.strip()}


def _from_front_matter(fence: str, text: str) -> dict[str, Any]:
    closing = re.search(rf"(?m)^(?:{re.escape(fence)}|\.\.\.)[ \t]*$", text)
    if not closing:
        raise InvalidInputError(f"its front matter opens with {fence} and is never closed")
    front, body = text[: closing.start()], text[closing.end() :].strip()
    fields = with_standard_names(_yaml(front) if fence == "---" else _toml(front))
    if is_blank(fields.get("name")):
        named = {"name": fields.pop("title")} if fields.get("title") else _from_lines(body)
        fields["name"], body = named["name"], named.get("description", body)
    return fields | {"description": f"{as_text(fields.get('description'))}\n\n{body}".strip()}


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text, strict=False)  # people type line breaks inside strings
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"it is not valid JSON: {first_line(error)}") from None


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so that a character called No or 007 keeps the name."""

    def construct_scalar(self, node: Any) -> Any:
        unset = node.style is None and node.value in ("~", "null", "Null", "NULL")
        return "" if unset else super().construct_scalar(node)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            # Nested aliases unfold into gigabytes.
            raise yaml.MarkedYAMLError(
                problem="aliases are not read, so put text that begins with * in quotes",
                problem_mark=self.get_mark(),
            )
        return super().compose_node(parent, index)


def _yaml(text: str) -> dict[str, Any]:
    if len(text) > MAX_YAML_CHARACTERS:
        raise InvalidInputError(f"YAML may hold at most {MAX_YAML_CHARACTERS:,} characters; use JSON")
    try:
        fields = yaml.load(text, _TextLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInputError(f"it is not valid YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidInputError(f"it is not valid YAML: {first_line(error)}") from None
    if not isinstance(fields, dict):
        raise InvalidInputError("its YAML must consist of fields, such as 'name: Mira'")
    return fields


def _toml(text: str) -> dict[str, Any]:
    if len(text) > MAX_TOML_CHARACTERS:
        raise InvalidInputError(f"TOML may hold at most {MAX_TOML_CHARACTERS:,} characters; use JSON")
    try:
        # A date must become text, or the conversation could not be saved.
        return dict(json.loads(json.dumps(tomllib.loads(text), default=str)))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"it is not valid TOML: {first_line(error)}") from None


def _from_archive(data: bytes) -> bytes:
    # Counted by their signatures, because opening an archive reads its whole directory.
    if data.count(b"PK\1\2") > MAX_MEMBERS:
        raise InvalidInputError(f"the archive holds more than {MAX_MEMBERS:,} files")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(_card_member(archive)) as card:
            return card.read(MAX_MEMBER_BYTES)  # the stated size may be false
    except InvalidInputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise InvalidInputError(f"the archive is damaged: {first_line(error)}") from None


def _card_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """At the top, or in the one folder that someone zipped again."""
    cards = [member for member in archive.infolist() if member.filename.lower().split("/")[-1] == "card.json"]
    cards = [member for member in cards if "/" not in member.filename] or cards
    if len(cards) != 1:
        raise InvalidInputError(f"the archive must hold one card.json, and holds {len(cards)}")
    [card] = cards
    if card.file_size > MAX_MEMBER_BYTES:
        raise InvalidInputError(f"card.json is larger than {MAX_MEMBER_BYTES:,} bytes")
    # zipfile unpacks the other methods without a bound.
    if card.flag_bits & 1 or card.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInputError("card.json is encrypted, or packed by another method than Deflate")
    return card


def _from_image(data: bytes) -> str | bytes:
    from PIL import ExifTags, Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "WEBP", "JPEG")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            chunks = {name.lower(): text for name, text in getattr(image, "text", {}).items()}
            if chunk := chunks.get("ccv3") or chunks.get("chara"):
                return _unwrapped(chunk)
            exif, tag = image.getexif(), ExifTags.Base.UserComment
            comment = _comment_text(exif.get_ifd(ExifTags.IFD.Exif).get(tag) or exif.get(tag) or b"")
            if re.match(r"\{|123,|ey|ew", comment):  # an opening brace in each wrapping
                return _unwrapped(comment)
    except Image.DecompressionBombError:
        raise InvalidInputError(f"the image has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise InvalidInputError("the image is damaged, or is not PNG, WebP or JPEG") from None
    except (OSError, EOFError, SyntaxError, TypeError, ValueError, struct.error) as error:
        raise InvalidInputError(f"the image or the card in it is damaged: {first_line(error)}") from None
    raise InvalidInputError("the image holds no card; sites often strip it, so get the original file")


def _comment_text(comment: object) -> str:
    raw = comment.encode("latin-1") if isinstance(comment, str) else comment  # as Pillow decoded it
    if not isinstance(raw, bytes):
        return ""
    raw = _EXIF_ENCODING.sub(b"", raw)
    return raw.decode(json.detect_encoding(raw)).strip("\0 \r\n")


def _unwrapped(text: str) -> str | bytes:
    """JSON as it is, as TavernAI's list of bytes, or in Base64."""
    if text.startswith("{"):
        return text
    if text.startswith("123,"):
        return bytes(_json(f"[{text}]"))
    return base64.b64decode(text + "==", altchars=b"-_")
