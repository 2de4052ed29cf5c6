"""How often a model will be wrong: cross-validation, metrics and curves."""
