"""Engines behind one small protocol. Only this package imports torch, transformers, llama_cpp or openai."""
