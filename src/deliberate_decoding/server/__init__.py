"""The OpenAI-compatible server: HTTP in, events out."""
