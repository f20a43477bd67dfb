"""Calculations: the model writes a program, the sandbox runs it, and a draft must state its result."""
