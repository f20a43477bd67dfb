import json
from functools import partial

import litellm
from errands import MODEL, PLACE, QUESTION, TOOLS, URL, WEATHER, Place, get_weather, said

litellm.telemetry = False
complete = partial(litellm.completion, f"openai/{MODEL}", base_url=URL)


def chat():
    return complete(said(QUESTION)).choices[0].message.content


def stream():
    return "".join(chunk.choices[0].delta.content or "" for chunk in complete(said(QUESTION), stream=True))


def structured():
    return json.loads(complete(said(PLACE), response_format=Place).choices[0].message.content)


def tool():
    message = complete(said(WEATHER), tools=TOOLS).choices[0].message
    [call] = message.tool_calls
    result = {
        "role": "tool",
        "tool_call_id": call.id,
        "content": get_weather(**json.loads(call.function.arguments)),
    }
    return complete([*said(WEATHER), message, result], tools=TOOLS).choices[0].message.content
