"""Verifiers: each judges a draft, and none changes it."""
