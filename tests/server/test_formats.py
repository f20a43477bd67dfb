"""No reply looks like a success while it breaks a format that the caller gave."""

import openai
import pytest
from pydantic import BaseModel
from scripted import PLAIN_SERVER, scripted_decoder

from deliberate_decoding import Choice, DeliberateDecoder


class Town(BaseModel):
    name: str


ASKED = [{"role": "user", "content": "Name a town."}]
SCHEMA = {"name": "town", "strict": True, "schema": Town.model_json_schema()}
FORMATS = {
    "schema": {"response_format": {"type": "json_schema", "json_schema": SCHEMA}},
    "object": {"response_format": {"type": "json_object"}},
    "choice": {"deliberate": {"choice": ["Oslo", "Rome"]}},
    "pattern": {"deliberate": {"regex": "[A-Z][a-z]+", "plain": True}},
}
PROMPTS = {
    "/chat/completions": {"messages": ASKED},
    "/completions": {"prompt": "Name a town."},
    "/responses": {"input": ASKED},
}


def saying(text):
    return scripted_decoder(lambda request: text, PLAIN_SERVER)


def calling(server, arguments, words=""):
    call = {"id": "a", "type": "function", "function": {"name": "Town", "arguments": arguments}}
    server.reply = lambda body: {"content": words, "tool_calls": [call]}
    return DeliberateDecoder.from_server(server.url)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", PROMPTS)
def test_an_answer_that_breaks_its_format_is_a_422(serve, path, stream):
    client = serve(saying("I would rather not."))
    for name, fields in FORMATS.items():
        if path == "/responses" and (form := fields.get("response_format")):
            fields = {"text": {"format": {"type": form["type"]} | form.get("json_schema", {})}}
        with pytest.raises(openai.UnprocessableEntityError, match="rather not") as raised:
            client.post(path, cast_to=object, body=PROMPTS[path] | fields | {"stream": stream})
        assert raised.value.code == "format_not_met", name


def test_json_under_another_schema_and_the_operators_format_count_too(serve):
    with pytest.raises(openai.UnprocessableEntityError, match="name"):
        serve(saying('{"town": 1}')).chat.completions.parse(model="any", messages=ASKED, response_format=Town)
    with pytest.raises(openai.UnprocessableEntityError):
        client = serve(saying("Paris"), defaults={"requirements": [Choice("Oslo", "Rome")]})
        client.chat.completions.create(model="any", messages=ASKED)


def test_a_stream_that_has_begun_ends_in_an_error_and_never_shows_the_text(serve):
    decoder = scripted_decoder(
        lambda request: "Oslo" if request.sampling.seed == 0 else "no " * 9, PLAIN_SERVER
    )
    stream = serve(decoder).chat.completions.create(
        model="any", messages=ASKED, n=2, seed=0, stream=True, extra_body=FORMATS["pattern"]
    )
    shown = []
    with pytest.raises(openai.APIError, match="breaks its format"):
        shown.extend(chunk.choices[0].delta.content or "" for chunk in stream)
    assert "".join(shown) == "Oslo"


def test_a_valid_answer_streams_once_and_whole(serve):
    completions = serve(saying('{"name": "Oslo"}')).chat.completions
    with completions.stream(model="any", messages=ASKED, response_format=Town) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == Town(name="Oslo")


def test_an_answer_that_the_cap_cut_off_says_so_as_openais_clients_expect(serve):
    client = serve(saying('{"name": "Newcastle upon Tyne"}'))
    settings = {"model": "any", "messages": ASKED, "response_format": Town, "max_tokens": 2}
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**settings)
    with pytest.raises(openai.LengthFinishReasonError), client.chat.completions.stream(**settings) as stream:
        stream.until_done()
    text = {"format": {"type": "json_schema"} | SCHEMA}
    response = client.responses.create(model="any", input=ASKED, text=text, max_output_tokens=2)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")


@pytest.mark.parametrize("stream", [False, True])
def test_an_upstreams_call_must_keep_the_schema_of_a_strict_tool(serve, server, stream):
    client, strict = serve(calling(server, '{"name": 7}')), openai.pydantic_function_tool(Town)
    with pytest.raises(openai.UnprocessableEntityError, match="call of Town"):
        client.chat.completions.create(model="any", messages=ASKED, tools=[strict], stream=stream)
    with pytest.raises(openai.UnprocessableEntityError, match="call of Town"):
        tools = [{"type": "function"} | strict["function"]]
        client.responses.create(model="any", input=ASKED, tools=tools, stream=stream)
    lenient = {"type": "function", "function": strict["function"] | {"strict": False}}
    [choice] = client.chat.completions.create(model="any", messages=ASKED, tools=[lenient]).choices
    assert choice.message.tool_calls[0].function.arguments == '{"name": 7}'


def test_words_before_a_call_are_not_given_as_the_formatted_answer(serve, server):
    completions = serve(calling(server, '{"name": "Oslo"}', "Let me look.")).chat.completions
    tools = [openai.pydantic_function_tool(Town)]
    with completions.stream(model="any", messages=ASKED, tools=tools, response_format=Town) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.content, message.tool_calls[0].function.parsed_arguments) == (None, Town(name="Oslo"))
