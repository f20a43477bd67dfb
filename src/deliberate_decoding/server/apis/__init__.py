"""One file for each of OpenAI's APIs: its request as a chat, and events as its reply."""
