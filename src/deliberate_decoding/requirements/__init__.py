"""Rules for an answer. Each holds its wording, its check and its constraint side by side."""
