"""The work on a long answer grows with its length, and no faster."""

import pytest
from scripted import Author, scripted_decoder

from deliberate_decoding.core import sentences
from deliberate_decoding.task import Kind


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
def test_earlier_text_is_not_read_again_for_each_token(monkeypatch, gap):
    read, fences = [], sentences._FENCE

    class Counting:
        match = fences.match

        def findall(self, text):
            read.append(len(text))
            return fences.findall(text)

    def characters_read(count):
        text = gap.join(
            f"The sky{n} has fact a{n} with value b{n} in c{n}." for n in range(1000, 1000 + count)
        )
        read.clear()
        assert scripted_decoder(Author(text, kind=Kind.CODE)).decode("Go.", max_tokens=10**5) == text
        return sum(read)

    monkeypatch.setattr(sentences, "_FENCE", Counting())
    assert characters_read(400) < 2.5 * characters_read(200)
