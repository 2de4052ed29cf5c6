"""Counts and moments by class, as values that add."""
