"""Verifiers: each judges a candidate, and none changes it."""
