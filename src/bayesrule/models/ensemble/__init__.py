"""The default model: simple base learners, stacked on their leave-one-out predictions."""
