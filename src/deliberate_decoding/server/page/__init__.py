"""The page at /: its files, and the few routes that it needs beside the chat API."""
