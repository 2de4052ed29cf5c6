"""Monitoring: how new rows differ from the training rows."""
