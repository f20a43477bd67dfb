"""The `deliberate` command: arguments in, events out."""
