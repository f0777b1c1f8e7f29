"""The `planck2018` data set as a block of Cobaya likelihoods, with the two that Cobaya lacks."""

from typing import Any, ClassVar

import numpy as np
from cobaya.likelihood import Likelihood
from cobaya.likelihoods.planck_2018_lowl.EE import EE

from mcmc_driver.arrays import Array


class LowTemperature(Likelihood):
    """Low-ℓ TT as two log-normal band powers (Prince & Dunkley, arXiv:2104.05715)."""

    #: First and last multipole, and the mean and width of ln(D_ℓ / μK²).
    BANDS: ClassVar = (
        (2, 15, 6.717116274813354, 0.09246982093348896),
        (16, 29, 6.733861137941956, 0.06038337798709543),
    )

    def get_can_support_params(self) -> list[str]:
        return ["A_planck"]

    def get_requirements(self) -> dict[str, Any]:
        return {"Cl": {"tt": self.BANDS[-1][1]}}

    def logp(self, **values: Any) -> float:
        spectrum = self.provider.get_Cl(ell_factor=True)["tt"] / values.get("A_planck", 1) ** 2
        total = 0.0
        for first, last, mean, width in self.BANDS:
            power = spectrum[first : last + 1].mean()
            if power <= 0:
                return -np.inf
            total -= np.log(power * width * np.sqrt(2 * np.pi)) + (np.log(power) - mean) ** 2 / (2 * width**2)
        return total


class SmoothSimAll(EE):
    """SimAll low-ℓ EE, interpolated between the centres of its table's steps, so that it has a slope."""

    def log_likelihood(self, cls_EE: Array, calib: float = 1) -> float:
        steps = cls_EE[self._lmin : self._lmax + 1] / (calib**2 * self._stepEE)
        if steps.min() < 0 or steps.max() >= self._nstepsEE:
            return -np.inf
        below = np.clip((steps - 0.5).astype(int), 0, self._nstepsEE - 2)
        lower, upper = np.take_along_axis(self.probEE, np.array([below, below + 1]), 0)
        return float(np.sum(lower + (steps - 0.5 - below) * (upper - lower)))


#: The likelihoods of Cobaya's own whose data files the data set reads.
INSTALLABLE = (
    "planck_2018_highl_plik.TTTEEE_lite_native",
    "planck_2018_lowl.EE",
    "planck_2018_lensing.native",
    "bao.sixdf_2011_bao",
    "bao.sdss_dr7_mgs",
    "bao.sdss_dr12_consensus_bao",
)
BLOCK: dict[str, Any] = {
    **{name: None for name in INSTALLABLE if name != "planck_2018_lowl.EE"},
    "lowl_TT": LowTemperature,
    "lowl_EE": SmoothSimAll,
}
