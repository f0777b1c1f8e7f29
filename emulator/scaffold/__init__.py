"""Fitting and storing networks, whatever they learn."""
