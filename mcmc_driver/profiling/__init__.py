"""Profiling the likelihood over the cosmological and nuisance parameters."""
