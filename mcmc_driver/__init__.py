"""Physics and exact inference: from a particle model to a profiled Planck likelihood."""
