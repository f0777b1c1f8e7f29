"""Planck limits on dark-matter annihilation, for any branching ratios, in milliseconds.

>>> import emulator
>>> print(f"{emulator.limit({'bb': 0.5, 'tautau': 0.5}, mass=100):.0e}")
2e-25
"""

from emulator.cmb.limits import LowerBoundWarning, delta_chi2, likelihoods, limit
from mcmc_driver.errors import InputError
from mcmc_driver.injection.annihilation import annihilation_history as history

__all__ = ["InputError", "LowerBoundWarning", "delta_chi2", "history", "likelihoods", "limit"]
