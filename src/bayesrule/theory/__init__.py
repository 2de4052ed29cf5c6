"""Regions and exact error rates for stated densities."""
