"""Fit, update, merge, evaluate, explain and save, over any source of batches."""
