"""Moved to `backends.engine.chat_format`."""

from typing import Any

from deliberate_decoding.backends.engine import chat_format
from deliberate_decoding.backends.local.tokenizer import TransformersTokenizer


class ChatFormat(chat_format.ChatFormat):
    def __init__(self, tokenizer: Any) -> None:
        super().__init__(TransformersTokenizer(tokenizer))
