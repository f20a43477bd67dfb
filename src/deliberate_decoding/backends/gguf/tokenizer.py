"""The tokenizer and the chat templates that a GGUF file holds."""

import ctypes
from collections.abc import Sequence, Set

import llama_cpp
from llguidance import LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from deliberate_decoding.backends.gguf.native import Owned, metadata
from deliberate_decoding.core.errors import ModelError

_FOUND_BY_SPELLING = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
)
_TEMPLATE_KEYS = {"default": "tokenizer.chat_template", "tool_use": "tokenizer.chat_template.tool_use"}
_LONGEST_PIECE = 16_384


class GgufTokenizer:
    def __init__(self, model: Owned) -> None:
        self._model = model
        with model.use() as pointer:
            vocab = self._vocab = llama_cpp.llama_model_get_vocab(pointer)
            found = {name: metadata(pointer, key) for name, key in _TEMPLATE_KEYS.items()}
        if llama_cpp.llama_vocab_type(vocab) == llama_cpp.LLAMA_VOCAB_TYPE_NONE:
            raise ModelError("it has no tokenizer")
        self.templates = {name: template for name, template in found.items() if template}
        self.size: int = llama_cpp.llama_vocab_n_tokens(vocab)
        tokens = range(self.size)
        self.endings = {token for token in tokens if llama_cpp.llama_vocab_is_eog(vocab, token)}
        self.spellings = {
            self._spelling(token): token
            for token in tokens
            if llama_cpp.llama_vocab_get_attr(vocab, token) & _FOUND_BY_SPELLING
        }
        named = {"bos_token": llama_cpp.llama_vocab_bos(vocab), "eos_token": llama_cpp.llama_vocab_eos(vocab)}
        self.named = {name: self._spelling(token) for name, token in named.items() if token in tokens}
        starts_texts = llama_cpp.llama_vocab_get_add_bos(vocab) and "bos_token" in self.named
        self.first_token: int | None = named["bos_token"] if starts_texts else None
        count = ctypes.c_int32()
        barred = llama_cpp.llama_vocab_get_suppress_tokens(vocab, ctypes.byref(count))
        self.suppressed = [barred[index] for index in range(count.value)]  # the file says never to write them
        self._piece = ctypes.create_string_buffer(_LONGEST_PIECE)

    def _spelling(self, token: int) -> str:
        return bytes(llama_cpp.llama_vocab_get_text(self._vocab, token)).decode(errors="replace")

    def encode(self, text: str) -> list[int]:
        data = text.encode()
        with self._model.use():
            size = len(data) + 1
            while True:  # a negative count is the size that is needed
                tokens = (llama_cpp.llama_token * size)()
                count = llama_cpp.llama_tokenize(self._vocab, data, len(data), tokens, size, False, True)
                if count >= 0:
                    return tokens[:count]
                size = -count

    def decode(self, tokens: Sequence[int]) -> str:
        data, piece = b"", self._piece
        with self._model.use():
            for token in tokens:
                size = llama_cpp.llama_token_to_piece(self._vocab, token, piece, len(piece), 0, False)
                data += ctypes.string_at(piece, max(size, 0))
        return data.decode(errors="replace")

    def for_masks(self, size: int, endings: Set[int]) -> LLTokenizer:
        return lltokenizer_from_vocab(self._vocab, size, sorted(endings) or None)
