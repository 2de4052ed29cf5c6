"""The classifiers: each summarizes batches, and estimates likelihoods from a summary."""
