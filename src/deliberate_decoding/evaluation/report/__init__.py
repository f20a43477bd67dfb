"""From results to REPORT.md and a page of slides. Every figure and verdict is computed from the results."""
