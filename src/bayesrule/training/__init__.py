"""Fit, update, merge, predict and explain, over any source of batches."""
