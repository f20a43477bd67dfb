import json

import llm
from errands import MODEL, PLACE, QUESTION, URL, WEATHER, Place, get_weather

listed = {
    "model_id": MODEL,
    "model_name": MODEL,
    "api_base": URL,
    "supports_tools": True,
    "supports_schema": True,
}
(llm.user_dir() / "extra-openai-models.yaml").write_text(json.dumps([listed]))
model = llm.get_model(MODEL)


def chat():
    return model.prompt(QUESTION, stream=False).text()


def stream():
    return "".join(model.prompt(QUESTION))


def structured():
    return json.loads(model.prompt(PLACE, schema=Place).text())


def tool():
    return model.chain(WEATHER, tools=[get_weather]).text()
