"""Many prompts from a file, in a run that can be resumed."""
