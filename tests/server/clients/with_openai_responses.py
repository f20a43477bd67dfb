import json

import openai
from errands import FUNCTION, MODEL, PLACE, QUESTION, WEATHER, Place, get_weather, said

responses = openai.OpenAI().responses


def chat():
    return responses.create(model=MODEL, input=QUESTION).output_text


def stream():
    with responses.stream(model=MODEL, input=QUESTION) as events:
        return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def structured():
    return responses.parse(model=MODEL, input=PLACE, text_format=Place).output_parsed.model_dump()


def tool():
    tools = [{"type": "function"} | FUNCTION]
    with responses.stream(model=MODEL, input=WEATHER, tools=tools) as events:
        *_, call = output = events.get_final_response().output
    result = {
        "type": "function_call_output",
        "call_id": call.call_id,
        "output": get_weather(**json.loads(call.arguments)),
    }
    return responses.create(model=MODEL, input=[*said(WEATHER), *output, result], tools=tools).output_text
