"""Moved to `backends.engine.runner`."""

from deliberate_decoding.backends.engine.runner import END_OF_SOURCE, Feed, Memory, Runner

__all__ = ["END_OF_SOURCE", "Feed", "Memory", "Runner"]
