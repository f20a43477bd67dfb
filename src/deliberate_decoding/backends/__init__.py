"""Engines behind one small protocol. Only this package imports torch, transformers or openai."""
