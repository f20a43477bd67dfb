"""What every client is asked to do."""

import os

from pydantic import BaseModel

URL, MODEL = os.environ["OPENAI_BASE_URL"], "ours"
QUESTION = "Explain in one sentence why the sky is blue."
PLACE = "Name the capital of France, and its country."
WEATHER = "What is the weather in Paris?"


class Place(BaseModel):
    city: str
    country: str


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return f"17 degrees and sunny in {city}"


FUNCTION = {
    "name": "get_weather",
    "description": get_weather.__doc__,
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
TOOLS = [{"type": "function", "function": FUNCTION}]


def said(text):
    return [{"role": "user", "content": text}]
