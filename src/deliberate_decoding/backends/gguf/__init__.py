"""GGUF files, on llama.cpp. Only `files` and `loading` can be imported without the `gguf` extra."""
