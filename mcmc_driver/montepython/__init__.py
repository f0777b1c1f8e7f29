"""MontePython: running its chains, and reading those that exist."""
