from errands import MODEL, PLACE, QUESTION, URL, WEATHER, Place, get_weather, said
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model=MODEL, base_url=URL)


def chat():
    return model.invoke(QUESTION).text


def stream():
    return "".join(chunk.text for chunk in model.stream(QUESTION))


def structured():
    return model.with_structured_output(Place).invoke(PLACE).model_dump()


def tool():
    return create_agent(model, [get_weather]).invoke({"messages": said(WEATHER)})["messages"][-1].text
