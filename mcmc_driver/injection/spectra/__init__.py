"""Spectra of electrons, positrons and photons for each annihilation channel."""
