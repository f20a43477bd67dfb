import json

import openai
from errands import MODEL, PLACE, QUESTION, TOOLS, WEATHER, Place, get_weather, said

completions = openai.OpenAI().chat.completions


def chat():
    return completions.create(model=MODEL, messages=said(QUESTION)).choices[0].message.content


def stream():
    with completions.stream(model=MODEL, messages=said(QUESTION)) as events:
        return "".join(event.delta for event in events if event.type == "content.delta")


def structured():
    reply = completions.parse(model=MODEL, messages=said(PLACE), response_format=Place)
    return reply.choices[0].message.parsed.model_dump()


def tool():
    with completions.stream(model=MODEL, messages=said(WEATHER), tools=TOOLS) as events:
        message = events.get_final_completion().choices[0].message
    [call] = message.tool_calls
    result = {
        "role": "tool",
        "tool_call_id": call.id,
        "content": get_weather(**json.loads(call.function.arguments)),
    }
    return (
        completions.create(model=MODEL, messages=[*said(WEATHER), message, result], tools=TOOLS)
        .choices[0]
        .message.content
    )
