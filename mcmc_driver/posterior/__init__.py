"""The posterior of one model's amplitude, with the cosmological and nuisance parameters."""
