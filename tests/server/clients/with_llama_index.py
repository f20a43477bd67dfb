"""By default it takes a server for one of /v1/completions, which has no tools."""

from errands import MODEL, QUESTION, URL
from llama_index.core.llms import ChatMessage
from llama_index.llms.openai_like import OpenAILike

model = OpenAILike(model=MODEL, api_base=URL)


def chat():
    return model.chat([ChatMessage(role="user", content=QUESTION)]).message.content


def stream():
    return "".join(piece.delta for piece in model.stream_complete(QUESTION))
