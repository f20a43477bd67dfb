"""The kinds of right answer that a problem can have, and how each is found in a response."""
