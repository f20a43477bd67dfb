import asyncio

from agents import Agent, Runner, function_tool
from errands import PLACE, QUESTION, WEATHER, Place, get_weather

loop = asyncio.new_event_loop()


def answer(text, **settings):
    return loop.run_until_complete(Runner.run(Agent(name="Helper", **settings), text)).final_output


def chat():
    return answer(QUESTION)


def stream():
    async def pieces():
        events = Runner.run_streamed(Agent(name="Helper"), QUESTION).stream_events()
        raw = [event.data async for event in events if event.type == "raw_response_event"]
        return "".join(event.delta for event in raw if event.type == "response.output_text.delta")

    return loop.run_until_complete(pieces())


def structured():
    return answer(PLACE, output_type=Place).model_dump()


def tool():
    return answer(WEATHER, tools=[function_tool(get_weather)])
