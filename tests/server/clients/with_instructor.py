"""It asks for structure by a forced tool call, and runs no tools."""

import instructor
import openai
from errands import MODEL, PLACE, QUESTION, Place, said

client = instructor.from_openai(openai.OpenAI())


def chat():
    return client.create(model=MODEL, messages=said(QUESTION), response_model=None).choices[0].message.content


def stream():
    *_, last = client.create_partial(model=MODEL, messages=said(PLACE), response_model=Place)
    return last.model_dump()


def structured():
    return client.create(model=MODEL, messages=said(PLACE), response_model=Place).model_dump()
