"""A transformers tokenizer, as the engine uses one."""

from collections.abc import Sequence, Set
from typing import Any

from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer


class TransformersTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        spellings = {*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens}
        self.spellings: dict[str, int] = {text: tokenizer.convert_tokens_to_ids(text) for text in spellings}
        self.named: dict[str, str] = tokenizer.special_tokens_map
        templates = tokenizer.chat_template or {}
        self.templates: dict[str, str] = {"default": templates} if isinstance(templates, str) else templates

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def decode(self, tokens: Sequence[int]) -> str:
        return str(
            self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def for_masks(self, size: int, endings: Set[int]) -> LLTokenizer:
        return from_tokenizer(self._tokenizer, max(size, len(self._tokenizer)), sorted(endings))
