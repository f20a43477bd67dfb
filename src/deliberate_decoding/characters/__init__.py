"""Cards in; a system prompt and requirements out."""
