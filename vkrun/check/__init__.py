"""Verdicts and fuzzing."""
