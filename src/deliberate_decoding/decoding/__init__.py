"""The deliberation itself. Nothing here does I/O: it yields requests and events, and is sent replies."""
