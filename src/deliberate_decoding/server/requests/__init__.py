"""A client's request, read and checked. What cannot be honoured is refused, never dropped."""
