"""The likelihood of an experiment that has yet to observe, from its noise, beam and sky fraction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.experiments import Survey
from mcmc_driver.cmb.likelihood import LOW_MULTIPOLES
from mcmc_driver.cmb.theory import Theory, spectrum_factor

_RADIANS_PER_ARCMIN = np.pi / 180 / 60


def noise_spectrum(beam_arcmin: Sequence[float], depth_uk_arcmin: Sequence[float], l_max: int) -> Array:
    """D_ℓ of the white noise of several channels, in μK²: 1/N_ℓ = Σ exp[−ℓ(ℓ+1) θ² / (8 ln 2)] / σ²."""
    ell = np.arange(l_max + 1)
    beam, depth = _RADIANS_PER_ARCMIN * np.array([beam_arcmin, depth_uk_arcmin])[..., None]
    weight = np.exp(-ell * (ell + 1) * beam**2 / (8 * np.log(2))) / np.maximum(depth, 1e-30) ** 2
    return spectrum_factor("tt", l_max) / np.maximum(weight.sum(axis=0), 1e-30)


class Wishart(Likelihood):
    """χ² = f_sky Σ (2ℓ+1) [tr(Ĉ C⁻¹) − ln det(Ĉ C⁻¹) − 2] for T and E with their noise, where Ĉ is `fiducial`."""

    survey: Any = None
    multipoles: Any = None
    fiducial: Any = None

    def initialize(self) -> None:
        first, self._last = self.multipoles
        self._ell = slice(first, self._last + 1)
        self.broadcasts = self._last < LOW_MULTIPOLES
        self._modes = self.survey.f_sky * (2 * np.arange(first, self._last + 1) + 1)
        self._noise = [
            noise_spectrum(self.survey.beam_arcmin, depth, self._last)[self._ell]
            for depth in (self.survey.noise_t_uk_arcmin, self.survey.noise_p_uk_arcmin)
        ]
        self._observed = self._with_noise(self.fiducial.spectra)

    def _with_noise(self, spectra: dict[str, Array]) -> tuple[Array, Array, Array, Array]:
        tt, te, ee = (spectra[name][..., self._ell] for name in ("tt", "te", "ee"))
        tt, ee = tt + self._noise[0], ee + self._noise[1]
        return tt, te, ee, tt * ee - te**2

    def get_requirements(self) -> dict[str, Any]:
        return {"Cl": dict.fromkeys(("tt", "te", "ee"), self.multipoles[1])}

    def logp(self, **_: Any) -> Any:
        tt, te, ee, determinant = self._with_noise(self.provider.get_Cl(ell_factor=True))
        seen_tt, seen_te, seen_ee, seen_determinant = self._observed
        with np.errstate(invalid="ignore", divide="ignore"):
            terms = (seen_tt * ee + seen_ee * tt - 2 * seen_te * te) / determinant - 2
            terms += np.log(determinant / seen_determinant)
        return np.nan_to_num(-terms @ self._modes / 2, nan=-np.inf, neginf=-np.inf)


def forecast_block(surveys: Sequence[Survey], fiducial: Theory) -> dict[str, Any]:
    """Cobaya's block for independent `surveys` of a sky whose spectra are exactly those of `fiducial`."""
    block = {}
    for number, survey in enumerate(surveys, 1):
        low, high = (
            (survey.l_min, min(survey.l_max, LOW_MULTIPOLES - 1)),
            (max(survey.l_min, LOW_MULTIPOLES), survey.l_max),
        )
        for name, (first, last) in (("low", low), ("high", high)):
            if first <= last:
                options = {"survey": survey, "multipoles": (first, last), "fiducial": fiducial}
                block[f"survey{number}_{name}_l"] = {"external": Wishart, **options}
    return block
