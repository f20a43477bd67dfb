"""What plain decoding is told of its budget, wherever it is set beside a deliberated answer."""

from deliberate_decoding.core.language import Language

# The baseline has wording of its own, so that no change to the decoder can move it.
_TOLD = "You have at most {tokens} tokens, about {words} words. Give a complete answer within that."
_TOLD_IN_RUSSIAN = "У тебя не больше {tokens} токенов, это около {words} слов. Уложи в них законченный ответ."


def with_budget(prompt: str, tokens: int) -> str:
    language = Language.of(prompt)
    note = _TOLD_IN_RUSSIAN if language.name == "Russian" else _TOLD
    # Rounded well down, since models overshoot a word count.
    words = int(0.8 * tokens / language.tokens_per_word)
    return f"{prompt}\n\n{note.format(tokens=tokens, words=words // 10 * 10 or max(1, words))}"
