"""Bayes' formula, and the rules that turn posteriors into decisions."""
