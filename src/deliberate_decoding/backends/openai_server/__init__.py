"""The client of any OpenAI-compatible server."""

from deliberate_decoding.backends.openai_server.backend import ServerBackend

__all__ = ["ServerBackend"]
