"""A character is reminded of the player's name and of what was agreed."""

import pytest
from scripted import LOCAL, PLAIN_SERVER, continues_examples, drafts, scripted_decoder

from deliberate_decoding import Character, Conversation, ServerError
from deliberate_decoding.core.requests import Abilities, Choose
from deliberate_decoding.prompts.characters import EXCHANGE_EXAMPLES

MARKS = {"name": "I am", "deal": "eggs", "recall": "Remember"}
OPENING = ["I am Aldric.", "Six eggs for the crossing?", "My brother is Edwin."]


def model(request):
    if not isinstance(request, Choose):
        return "Aldric" if continues_examples(request) else "Done."
    line = request.prefix or request.messages[-1].content.rpartition("\n")[2]
    marked = (option for option in request.options if MARKS.get(option.strip(), "\0") in line)
    return next(marked, request.options[-1])


def talked(said, abilities=LOCAL, script=model):
    conversation = Conversation(scripted_decoder(script, abilities), Character("Brida"))
    for text in said:
        conversation.say(text)
    return conversation


def last_heard(conversation):
    return drafts(conversation.decoder.scheduler.backend)[-1].messages[-1].content


def is_labelling(request):
    return request.messages[0].content.startswith(EXCHANGE_EXAMPLES)


@pytest.mark.parametrize("abilities", [LOCAL, PLAIN_SERVER, Abilities(continues=True, window=30)])
def test_the_name_and_the_deal_come_back_however_long_ago(abilities):
    chatter = [f"Cloud {number}." for number in range(20)]
    heard = last_heard(talked([*OPENING, *chatter, "Remember me?"], abilities))
    assert [word in heard for word in ("Aldric", "Six eggs", "Edwin", "Cloud")] == [True, True, False, False]


def test_a_rare_word_brings_back_what_was_said_with_it():
    assert "Edwin" in last_heard(talked([*OPENING, "Remember my brother?"]))


def test_a_name_that_the_player_never_gave_is_not_kept():
    assert "Aldric" not in last_heard(talked(["I am cold.", "Remember me?"]))


def test_a_message_that_needs_no_past_gets_no_reminder():
    assert "Aldric" not in last_heard(talked([*OPENING, "Will it rain?"]))


def test_an_exchange_is_labelled_once():
    requests = talked([*OPENING, "Remember me?"]).decoder.scheduler.backend.requests
    assert sum(map(is_labelling, requests)) == len(OPENING)


def test_what_is_undone_is_forgotten():
    conversation = talked(OPENING)
    conversation.undo()
    conversation.undo()
    conversation.say("Remember me?")
    assert ("Aldric" in last_heard(conversation), "eggs" in last_heard(conversation)) == (True, False)


def test_a_long_saved_conversation_is_remembered_by_a_new_decoder(tmp_path):
    small = Abilities(continues=True, window=30)
    talked([*OPENING, *(f"Cloud {number}." for number in range(80))], small).save(tmp_path / "chat.json")
    conversation = Conversation.load(tmp_path / "chat.json", scripted_decoder(model, small))
    conversation.say("Remember me?")
    assert ("Aldric" in last_heard(conversation), conversation.dropped > 70) == (True, True)


def test_a_server_that_fails_to_label_costs_no_reply():
    conversation = talked(
        OPENING, script=lambda asked: ServerError("no") if is_labelling(asked) else model(asked)
    )
    assert conversation.say("Remember me?").answer == "Done."


def test_an_exchange_that_got_no_label_is_asked_about_again():
    unreadable = [{}]
    conversation = talked(
        OPENING, script=lambda asked: unreadable.pop() if unreadable and is_labelling(asked) else model(asked)
    )
    conversation.say("Remember me?")
    assert "The one who speaks is Aldric" in last_heard(conversation)
