"""`eval roleplay`: replies under a character's card, by plain rules, blind comparisons and rated aspects."""
