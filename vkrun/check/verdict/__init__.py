"""Judging a Plan's outputs, and explaining a failure."""
