"""Monitoring: how new rows differ from the training rows."""

from bayesrule.evaluation.drift.result import Drift as Drift
