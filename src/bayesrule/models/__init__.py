"""The models. Each has a `Learner`, which summarizes batches and estimates likelihoods."""
