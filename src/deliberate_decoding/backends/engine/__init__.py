"""Runs a model in this process, whichever library does its arithmetic."""
