from pathlib import Path

import pytest
from scripted import in_character, scripted_decoder

from deliberate_decoding import Character, Conversation, Finished, InvalidInputError, PromptTooLongError
from deliberate_decoding.core.requests import Abilities

FORMAT_1 = """{"format": 1, "character": {"name": "Bo", "max_words": 9}, "system": null, "pinned": ["Rain"],
"dropped": 0, "exchanges": [{"said": "One", "reply": "Aye.", "context": "Night"}]}"""


def talk(script=lambda request: "Aye.", window=None):
    """The conversation, and the requests for its replies."""
    requests = []
    noted = in_character(lambda request: requests.append(request) or script(request))
    decoder = scripted_decoder(noted, Abilities(continues=True, scores=True, window=window))
    return Conversation(decoder, Character.load("hodda")), requests


def test_context_holds_for_one_turn_and_its_regeneration():
    conversation, requests = talk()
    conversation.say("One", context="Night")
    conversation.regenerate()
    assert ("Night" in str(requests[-1]), requests[-1].sampling.temperature > 0) == (True, True)
    conversation.say("Two")
    assert "Night" not in str(requests[-1])
    conversation.undo()
    assert [exchange.said for exchange in conversation.exchanges] == ["One"]


def test_after_the_first_turn_a_character_is_told_when_nothing_is_strange():
    conversation, requests = talk()
    for said in ("One", "Two"):
        conversation.say(said)
    assert ["Nothing in this" in request.messages[-1].content for request in requests] == [False, True]
    assert [exchange.said for exchange in conversation.exchanges] == ["One", "Two"]


def test_a_failed_regeneration_keeps_the_old_reply():
    conversation, _ = talk(
        lambda request: PromptTooLongError("no") if request.sampling.temperature else "Aye."
    )
    conversation.say("One")
    with pytest.raises(PromptTooLongError):
        conversation.regenerate()
    assert conversation.exchanges[0].reply == "Aye."


@pytest.mark.parametrize("window", [30, None])
def test_a_long_chat_keeps_the_card_and_pinned_facts_and_says_what_it_dropped(window, caplog):
    def script(request):
        return PromptTooLongError("full") if not window and len(request.messages) > 12 else "Aye."

    conversation, requests = talk(script, window)
    conversation.pin("The guest is Ada.")
    for number in range(20):
        conversation.say(f"Turn {number}.")
    seen = str(requests[-1])
    assert ("Marlow" in seen, "Ada" in seen, "Turn 18." in seen, "Turn 2." in seen) == (
        True,
        True,
        True,
        False,
    )
    assert len(conversation.exchanges) == 20
    assert f"first {conversation.dropped} exchanges" in caplog.text


def test_a_saved_conversation_resumes_and_survives_a_kill_in_mid_write(tmp_path, monkeypatch):
    conversation, _ = talk()
    conversation.say("Раз")
    conversation.save(tmp_path / "chat.json")
    monkeypatch.setattr(Path, "write_text", lambda path, *_, **__: path.write_bytes(b"{") / 0)
    with pytest.raises(ZeroDivisionError):
        conversation.save(tmp_path / "chat.json")
    assert vars(Conversation.load(tmp_path / "chat.json", conversation.decoder)) == vars(conversation)


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    path = tmp_path / "chat.json"
    path.write_text(FORMAT_1)
    loaded = Conversation.load(path, None)
    assert (loaded.character.max_words, loaded.pinned, loaded.exchanges[0].context) == (9, ["Rain"], "Night")
    path.write_text(FORMAT_1.replace('"format": 1', '"format": 2'))
    with pytest.raises(InvalidInputError, match="its format is 2"):
        Conversation.load(path, None)


def test_regenerating_keeps_the_turns_rules_and_an_interruption_keeps_the_old_reply():
    conversation, requests = talk(lambda request: "Nay, never." if request.sampling.temperature else "Aye.")
    conversation.say("One", max_tokens=5, plain=True)
    again = conversation.stream_again()
    next(again)
    again.close()
    assert (requests[-1].max_tokens, conversation.exchanges[0].reply) == (5, "Aye.")


def test_a_stream_that_is_closed_late_loses_no_later_turn():
    conversation, _ = talk()
    events = conversation.stream("One")
    next(event for event in events if isinstance(event, Finished))
    conversation.say("Two")
    events.close()
    assert [exchange.said for exchange in conversation.exchanges] == ["One", "Two"]


def test_a_saved_conversation_opens_even_if_its_lorebook_is_past_the_limits(tmp_path):
    book = '"character_book": {"entries": [{"keys": ["/(a{600}){600}/"], "use_regex": true}]}'
    (tmp_path / "chat.json").write_text(FORMAT_1.replace('"max_words": 9', book))
    conversation = Conversation.load(tmp_path / "chat.json", scripted_decoder(lambda request: "Aye."))
    assert [exchange.reply for exchange in conversation.exchanges] == ["Aye."]
    with pytest.raises(InvalidInputError, match="repeats too much"):
        conversation.say("Two")


def test_a_name_for_a_character_and_a_number_for_a_fact_are_refused():
    with pytest.raises(InvalidInputError, match=r"Character\.load"):
        Conversation(None, "hodda")
    with pytest.raises(InvalidInputError, match="string"):
        Conversation(None).pin(3)


def test_a_save_never_erases_what_another_chat_saved(tmp_path, caplog):
    path, link = tmp_path / "chat.json", tmp_path / "link.json"
    path.write_text(FORMAT_1)
    link.symlink_to(path)
    first, second = (Conversation.load(name, talk()[0].decoder) for name in (link, path))
    for said in ("Two", "Three"):
        first.say(said)
        first.save(link)
    second.say("Other")
    with pytest.raises(InvalidInputError, match="changed by another chat"):
        second.save(path)
    assert (Conversation.load(path, None).exchanges, caplog.text) == (first.exchanges, "")


@pytest.mark.parametrize("held", [FORMAT_1.encode(), b"My notes", b"\xff\xd8\xff"])
def test_a_file_that_was_never_loaded_is_replaced_only_on_request(tmp_path, held):
    path, (conversation, _) = tmp_path / "chat.json", talk()
    path.write_bytes(held)
    conversation.say("New")
    with pytest.raises(InvalidInputError, match="already exists"):
        conversation.save(path)
    assert path.read_bytes() == held
    conversation.save(path, overwrite=True)
    assert Conversation.load(path, None).exchanges == conversation.exchanges


def refusing_long_prompts(request):
    return PromptTooLongError("full") if "word " * 50 in str(request) and "First" in str(request) else "Aye."


@pytest.mark.parametrize("window", [100, None])
def test_undo_brings_back_the_history_that_fits_again(window):
    conversation, requests = talk(refusing_long_prompts, window)
    for said in ("First", "word " * 50, "Third"):
        conversation.say(said)
    assert conversation.dropped
    conversation.undo()
    conversation.undo()
    conversation.say("Second")
    assert (conversation.dropped, "First" in str(requests[-1])) == (0, True)


def test_each_undo_leaves_in_view_what_was_in_view_before():
    conversation, _ = talk(window=30)
    before = []
    for number in range(20):
        before.append(conversation.dropped)
        conversation.say(f"Turn {number}.")
    for dropped in reversed(before):
        conversation.undo()
        assert conversation.dropped == dropped


def test_a_reply_that_is_made_again_sees_the_history_that_fits_again():
    conversation, requests = talk(refusing_long_prompts)
    conversation.say("First")
    conversation.say("Second", context="word " * 51)
    conversation.regenerate(context="Night")
    assert (conversation.dropped, "First" in str(requests[-1])) == (0, True)


@pytest.mark.parametrize("label", ["Quill", "Captain Quill"])
def test_a_reply_that_opens_with_any_of_its_names_is_caught(label):
    captain = Character("Captain Quill", "A captain in 1720.", nickname="Quill")
    result = scripted_decoder(in_character(lambda _: f"{label}: Ahoy.")).run("Hello", character=captain)
    assert [rule.text for rule in result.requirements if not rule.met] == ["Put no name before the reply"]
