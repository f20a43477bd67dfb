"""Judges, benchmarks, statistics and the report."""
