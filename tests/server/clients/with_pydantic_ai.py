from errands import MODEL, PLACE, QUESTION, WEATHER, Place, get_weather
from pydantic_ai import Agent

NAME = f"openai:{MODEL}"


def chat():
    return Agent(NAME).run_sync(QUESTION).output


def stream():
    return "".join(Agent(NAME).run_stream_sync(QUESTION).stream_text(delta=True))


def structured():
    return Agent(NAME, output_type=Place).run_sync(PLACE).output.model_dump()


def tool():
    return Agent(NAME, tools=[get_weather]).run_sync(WEATHER).output
