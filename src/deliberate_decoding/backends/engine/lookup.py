"""Guesses the next tokens from the context, to be checked in the same pass."""


def look_up(context: list[int]) -> list[int]:
    """What followed the context's last tokens when they last came up. A longer match earns a longer guess."""
    last = len(context) - 1
    best_match, best_place = 0, 0
    for place in range(last - 1, -1, -1):
        if context[place] == context[last]:
            match = 1
            while match < min(4, place + 1) and context[place - match] == context[last - match]:
                match += 1
            if match > best_match:
                best_match, best_place = match, place
    return context[best_place + 1 :][: min(best_match, 3)]
