"""Turns a request into a job."""

import re
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, cached_property
from itertools import takewhile

from llguidance import LLTokenizer

from deliberate_decoding.backends.engine.chat_format import ChatFormat, SourceFormat
from deliberate_decoding.backends.engine.detokeniser import Detokeniser
from deliberate_decoding.backends.engine.healing import Healing, loose_end
from deliberate_decoding.backends.engine.jobs import Choosing, Job, Writing
from deliberate_decoding.backends.engine.json_writing import JsonWriting
from deliberate_decoding.backends.engine.masking import Mask, MaskedWriting
from deliberate_decoding.backends.engine.model import Model
from deliberate_decoding.backends.engine.sampler import Sampler
from deliberate_decoding.backends.engine.token_bytes import TokenBytes
from deliberate_decoding.backends.engine.word_writing import WordWriting
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import ModelError, first_line
from deliberate_decoding.core.messages import Fixed, Message, Messages
from deliberate_decoding.core.prefixes import shared_length
from deliberate_decoding.core.requests import Choose, Generate, ModelRequest

# Most grammars compile within this many seconds. For the others, no running request is held up.
MASK_WAIT = 0.02


class Intake:
    def __init__(self, model: Model) -> None:
        self._model = model
        chat_format = ChatFormat if model.causal else SourceFormat
        self.chat = chat_format(model.tokenizer, model.window, model.first_token)
        self._compiler = ThreadPoolExecutor(1, "masks")
        self._tokens_of = cache(self._examples)

    def job_for(self, request: ModelRequest) -> Job:
        job = self._choosing(request) if isinstance(request, Choose) else self._writing(request)
        examples = tuple(takewhile(lambda said: isinstance(said.content, Fixed), request.messages))
        if examples and self._model.causal:
            job.fixed = shared_length(self._tokens_of(examples), job.context[:-1])
        return job

    def _examples(self, examples: Messages) -> list[int]:
        """What all contexts that begin with them share."""
        if examples[-1].role == "user":
            return self.chat.encode(examples)
        first, second = (self.chat.encode((*examples, Message("user", text))) for text in "A1")
        return first[: shared_length(first, second)]

    def _choosing(self, request: Choose) -> Choosing:
        def encode(text: str) -> list[int]:
            return self.chat.encode(request.messages, text)

        def first_token(option: str) -> int:
            """As it is spelled in place, which is not always as it is alone."""
            if shared_length(context, extended[option]) == len(context) < len(extended[option]):
                return extended[option][len(context)]
            # It merged with the context's last token, which the model has already read.
            return self._model.tokenizer.encode(option)[0]

        context = encode(request.prefix)
        extended = {option: encode(request.prefix + option) for option in request.options}
        # What all options start with, such as a space that is a token of its own, is read with the context.
        first, last = min(extended.values()), max(extended.values())
        common = shared_length(first[:-1], last)
        # And a space that ends the prefix is left to the options, if it is a part of their first tokens.
        takes_space = request.prefix.endswith(" ") and len(extended) == len(
            {tuple(tokens[: common + 1]) for tokens in extended.values()}
        )
        if common > len(context) or takes_space:
            context = first[:common]
        return Choosing(context, {option: first_token(option) for option in request.options})

    def _writing(self, request: Generate) -> Writing:
        model, thought = self._model, request.thought
        context = self.chat.encode(
            request.messages, request.prefix, thought, request.template_variables, request.markers
        )
        written = model.tokenizer.encode(request.prefix)
        last_word = re.split(r"\s", request.prefix)[-1]
        room = model.window - len(context)
        if healing := self._healing(request, context):
            context, written = context[: -len(healing.loose)], written[: -len(healing.loose)]
            last_word = last_word[: -len(healing.text.decode())]
            room -= healing.most_growth
        # An encoder's window does not limit its decoder.
        limit = min(request.max_tokens, room) if model.causal else request.max_tokens
        spellings = self._token_bytes.of if request.sampling.avoids_repeats and self._token_bytes else ()
        sampler = Sampler(request.sampling, model.vocabulary_size, context, written, spellings)
        end_of_thought = self.chat.end_of_thought if thought and thought.open else None
        endings = model.endings if end_of_thought is None else {*model.endings, end_of_thought}
        text = Detokeniser(model.tokenizer, context, request.markers)
        settings = (context, limit, sampler, text, endings, healing)
        if request.constraint is None:
            return Writing(*settings)
        mask = self._compiler.submit(self._mask, request.constraint, last_word)
        wait([mask], MASK_WAIT)
        if request.constraint.schema:
            return JsonWriting(mask, *settings, rewinds=model.runner.rewinds)
        if request.constraint.whole:
            return MaskedWriting(mask, *settings)
        return WordWriting(mask, *settings, rewinds=model.runner.rewinds)

    def _healing(self, request: Generate, context: list[int]) -> Healing | None:
        """Our own prefixes end where a word does, which the model must not make a longer one of."""
        may_be_cut = self._model.causal and (request.ends_anywhere or request.prefix.endswith(" "))
        # The mask of a whole answer starts where the prefix ends.
        if not may_be_cut or (request.constraint and request.constraint.whole) or not self._token_bytes:
            return None
        healing = Healing(loose_end(context, request.prefix, self._token_bytes), self._token_bytes)
        return healing if healing.loose and len(context) + healing.most_growth < self._model.window else None

    @cached_property
    def _token_bytes(self) -> TokenBytes | None:
        """None for a tokenizer that does not tell them, whose prefixes are read as they stand."""
        # Some tokenizers find runs of white space by their spelling, and those are ordinary text.
        special = {token for text, token in self._model.tokenizer.spellings.items() if text.strip(" \t\n▁")}
        try:
            return TokenBytes(self._mask_tokenizer, self._model.vocabulary_size, special)
        except ModelError:
            return None

    def _mask(self, constraint: Constraint, written: str) -> Mask:
        return Mask(constraint, self._mask_tokenizer, written)

    @cached_property
    def _mask_tokenizer(self) -> LLTokenizer:
        try:
            return self._model.tokenizer.for_masks(self._model.vocabulary_size, self._model.endings)
        except ValueError as error:
            raise ModelError(f"this model's tokenizer cannot be masked: {first_line(error)}") from error
