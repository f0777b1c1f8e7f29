"""Exact δχ² of a history, for the `planck2018` data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcmc_driver.cmb.boltzmann import PRECISION, Boltzmann, Call
from mcmc_driver.cmb.likelihood import planck2018_likelihood
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import InputError
from mcmc_driver.injection.history import STRENGTH_AT_LIMIT, History
from mcmc_driver.profiling.calibration import Calibration
from mcmc_driver.profiling.newton import Newton
from mcmc_driver.storage import load_arrays, shipped, versions

_MOST_TIMES_LIMIT = 100


@dataclass(frozen=True)
class Label:
    """δχ² = χ²(history, profiled) − χ²(ΛCDM, profiled), and how it came about."""

    delta_chi2: float
    #: The χ² of each likelihood and of the nuisance prior, at the best fit.
    chi2: dict[str, float]
    best_fit: dict[str, float]
    converged: bool
    calls: list[Call]

    def details(self) -> dict[str, float]:
        """The best fit and the parts of χ², under the names of their columns."""
        return {**self.best_fit, **{f"chi2_{name}": value for name, value in self.chi2.items()}}


class Profiler:
    """Loads the likelihood and the shipped calibration once, and then labels any number of histories.

    `precision` holds CLASS's precision settings. With `progress`, each call is noted on standard error.
    """

    dataset = "planck2018"

    def __init__(self, precision: Mapping[str, Any] = PRECISION, *, progress: bool = False) -> None:
        likelihood = planck2018_likelihood()
        arrays, made_with = load_arrays(shipped("calibration.npz"), "calibration")
        self.calibration = Calibration(**arrays)
        boltzmann = Boltzmann(likelihood.layout, precision, progress=progress)
        self.engine = Newton(likelihood, boltzmann, self.calibration.basis)
        self._names = COSMOLOGY + likelihood.nuisance
        self._same_class = (
            precision == made_with["precision"] and versions("classy")["classy"] == made_with["versions"]["classy"]
        )

    @cached_property
    def lcdm_chi2(self) -> float:
        """From the stored spectra if CLASS is set up as it was for them, and otherwise from a new fit."""
        point, jacobian = self.calibration.points[0], self.calibration.jacobians[0]
        if not self._same_class:
            return self.engine.fit(None, point, jacobian).or_raise().chi2
        cosmology, nuisance = np.split(point, [len(COSMOLOGY)])
        stored = Call(cosmology, self.calibration.theory, np.empty(0))
        return sum(self.engine.minimise(stored, jacobian, nuisance)[1].values())

    def label(self, history: History) -> Label:
        """Profile the likelihood for one history."""
        if history.strength > _MOST_TIMES_LIMIT * STRENGTH_AT_LIMIT:
            raise InputError(
                f"This injection is over {_MOST_TIMES_LIMIT} times Planck's limit. It is excluded, and too far "
                "from the data to be fitted. `dmlimits chi2` gives a lower bound on its δχ²."
            )
        fit = self.engine.fit(history, *self.calibration.guess(history))
        best_fit = dict(zip(self._names, fit.point.tolist(), strict=True))
        return Label(fit.chi2 - self.lcdm_chi2, fit.parts, best_fit, fit.converged, fit.calls)
