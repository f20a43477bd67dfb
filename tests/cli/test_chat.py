import pytest
from scripted import scripted_decoder

from deliberate_decoding import Conversation, ModelError


def heard(backend):
    return [[message.content for message in request.messages] for request in backend.requests]


def test_the_history_grows_until_it_is_cleared(deliberate, use_script):
    backend = use_script(lambda request: f"{request.messages[-1].content}!")
    run = deliberate("chat", "--plain", "-s", "S", stdin=b"One\n\nTwo\n/new\nThree\n/exit\nFour\n")
    assert (run.code, run.out) == (0, "One!\nTwo!\nThree!\n")
    assert heard(backend) == [["S", "One"], ["S", "One", "One!", "Two"], ["S", "Three"]]


def test_ctrl_c_stops_one_answer_and_the_chat_goes_on(deliberate, use_script):
    def script(request):
        if request.messages[-1].content == "One":
            raise KeyboardInterrupt
        return "Fine."

    use_script(script)
    run = deliberate("chat", "--plain", stdin=b"One\nTwo\n")
    assert (run.code, run.out, run.err) == (0, "Fine.\n", "Interrupted.\n")


def test_a_failure_ends_a_piped_chat_but_not_one_on_a_terminal(deliberate, use_script, monkeypatch):
    use_script(lambda request: ModelError("broken") if request.messages[0].content == "One" else "Fine.")
    piped = deliberate("chat", "--plain", stdin=b"One\nTwo\n")
    assert (piped.code, piped.out, piped.err) == (1, "", "Error: broken\n")
    monkeypatch.setattr("deliberate_decoding.cli.stdin.is_terminal", lambda: True)
    typed = deliberate("chat", "--plain", stdin=b"One\nTwo\n")
    assert (typed.code, typed.out, typed.err) == (0, "Fine.\n", "> Error: broken\n> > ")


def test_a_line_that_is_not_text_is_refused(deliberate, use_script):
    use_script(lambda request: "Fine.")
    run = deliberate("chat", stdin=b"\xff\n")
    assert (run.code, run.err) == (2, "Error: standard input is not UTF-8 text\n")


def test_a_characters_chat_is_saved_and_resumed(deliberate, use_script, tmp_path):
    backend = use_script(lambda request: "Aye.")
    flags = ("chat", "--plain", "--save", str(tmp_path / "chat.json"))
    first = deliberate(*flags, "--character", "hodda", stdin=b"One\nTwo\n/undo\n/pin Rain\n/new\n")
    assert first.out.startswith("Mind the sparks.")
    assert deliberate(*flags, stdin=b"Three\n").out == "Aye.\n"
    system, _greeting, *said = heard(backend)[-1]
    assert (system.endswith("Rain"), said) == (True, ["One", "Aye.", "Three"])
    assert deliberate(*flags, "--character", "quill").code == 2


@pytest.mark.parametrize("begun", [False, True])
def test_two_chats_on_one_file_both_keep_their_turns(deliberate, use_script, tmp_path, begun):
    path, other = tmp_path / "chat.json", Conversation(scripted_decoder(lambda request: "Aye."))
    if begun:
        other.save(path)

    def script(request):
        other.say("Theirs", plain=True)
        other.save(path)
        return "Fine."

    use_script(script)
    run = deliberate("chat", "--plain", "--save", str(path), stdin=b"One\nTwo\n")
    kept = [Conversation.load(file, None).exchanges for file in (path, tmp_path / "chat-2.json")]
    assert [[exchange.said for exchange in one] for one in kept] == [["Theirs", "Theirs"], ["One", "Two"]]
    assert (run.code, run.err.count("chat-2.json")) == (0, 1)


def test_a_broken_format_ends_a_piped_chat_with_the_reply_saved(deliberate, use_script, tmp_path):
    use_script(lambda request: "Maybe")
    path = tmp_path / "chat.json"
    run = deliberate("chat", "--plain", "--choice", "Yes,No", "--save", str(path), stdin=b"One\nTwo\n")
    assert (run.code, [one.reply for one in Conversation.load(path, None).exchanges]) == (1, ["Maybe"])
