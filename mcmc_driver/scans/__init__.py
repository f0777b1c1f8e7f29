"""Scans: many exact labels, from the choice of models to the stored table."""
