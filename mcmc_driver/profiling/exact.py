"""The Newton engine: exact δχ² of a history, from CLASS and the likelihood."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.boltzmann import MODEL, PRECISION, TIME_LIMIT_S, Boltzmann, Call
from mcmc_driver.cmb.experiments import PLANCK2018, PRESETS, DataSet
from mcmc_driver.cmb.loading import load_likelihood
from mcmc_driver.cmb.theory import COSMOLOGY, Layout
from mcmc_driver.errors import InputError
from mcmc_driver.injection.history import NO_INJECTION, History
from mcmc_driver.injection.recombination import rough_limit, step_sources
from mcmc_driver.profiling.bulk import ResponseEngine, UncoveredError
from mcmc_driver.profiling.label import Label
from mcmc_driver.profiling.minimise import Landscape, rough_landscape
from mcmc_driver.profiling.newton import Fit, Newton
from mcmc_driver.profiling.response import Response
from mcmc_driver.storage import load_arrays, shipped, versions

#: `rough_limit` of annihilation at 100 times Planck's limit.
_STRONGEST = 0.013
_COSMOLOGY = len(COSMOLOGY)


def guide_for(dataset: DataSet, response: Response | None, state: Mapping[str, Array] | None) -> ResponseEngine:
    """The response engine of `dataset`, or that of a Planck-like forecast if the response does not reach as far."""
    try:
        return ResponseEngine(dataset, response, state)
    except UncoveredError:
        return ResponseEngine(PRESETS["planck_forecast"], response, state)


def class_setup(precision: Mapping[str, Any]) -> dict[str, Any]:
    """All that decides what CLASS gives for a cosmology."""
    return {"class_settings": {**MODEL, **precision}, "versions": versions("classy", "cobaya")}


class Profiler:
    """Loads the likelihood of `dataset` once, and then labels any number of histories.

    `precision` holds CLASS's precision settings. With `progress`, each call is noted on standard error.
    The response engine, `guide`, says where each fit starts.
    """

    def __init__(
        self,
        precision: Mapping[str, Any] = PRECISION,
        *,
        dataset: DataSet = PLANCK2018,
        response: Response | None = None,
        state: Mapping[str, Array] | None = None,
        time_limit_s: float = TIME_LIMIT_S,
        progress: bool = False,
    ) -> None:
        self.dataset, self._state = dataset, dict(state or _shipped_state(dataset, precision))
        self.guide = guide_for(dataset, response, self._state)
        self.boltzmann = Boltzmann(Layout(0, ()), precision, time_limit_s, progress)
        self._guided = self.guide.dataset == dataset
        reusable = self._guided and not dataset.surveys
        self.likelihood = self.guide.likelihood if reusable else load_likelihood(dataset, self.fiducial)
        self.names = COSMOLOGY + self.likelihood.nuisance

    def fiducial(self, layout: Layout) -> Array:
        """The sky that a forecast observes."""
        if "fiducial" not in self._state:
            self._state["fiducial"] = replace(self.boltzmann, layout=layout)(self.guide.response.centre, None).theory
        return self._state["fiducial"]

    @cached_property
    def engine(self) -> Newton:
        landscape = (
            self.guide.landscape if self._guided else rough_landscape(self.guide.response.centre, self.likelihood)
        )
        engine = Newton(self.likelihood, replace(self.boltzmann, layout=self.likelihood.layout), landscape)
        if self._guided:
            return engine
        if "jacobian" not in self._state:
            engine, fit = engine.surveyed()
            self._state |= {"own_centre": fit.point, "own_basis": engine.landscape.basis, "jacobian": fit.jacobian}
        return replace(
            engine, landscape=Landscape(self._state["own_centre"], self._state["own_basis"], landscape.bounds)
        )

    @cached_property
    def lcdm_fit(self) -> Fit:
        """From the state's call of CLASS if it has one, and otherwise from new calls."""
        centre = self.engine.landscape.centre
        jacobian = self.guide.jacobian(NO_INJECTION, centre[:_COSMOLOGY]) if self._guided else self._state["jacobian"]
        if "lcdm_theory" not in self._state:
            call = self.engine.fit(None, centre, jacobian).or_raise().calls[-1]
            self._state |= {"lcdm_cosmology": call.cosmology, "lcdm_theory": call.theory}
        call = Call(self._state["lcdm_cosmology"], self._state["lcdm_theory"], np.empty(0))
        return Fit(*self.engine.minimise(call, jacobian, centre[_COSMOLOGY:]), jacobian, [])

    @property
    def lcdm(self) -> Label:
        return self._label(self.lcdm_fit)

    def state(self) -> dict[str, Array]:
        assert self.lcdm_fit  # which fills the state
        return self._state | self.guide.state()

    def limits(self, histories: History) -> Array:
        return self.guide.limits(histories)

    def start(self, history: History) -> tuple[Array, Array | None]:
        """Where a fit should start, and the derivatives there, if they are known."""
        point, trusted = self.guide.best_point(history)
        if self._guided:
            return point, self.guide.jacobian(history, point[:_COSMOLOGY]) if trusted else None
        shift = np.zeros(len(self.names))
        shift[:_COSMOLOGY] = (point - self.guide.landscape.centre)[:_COSMOLOGY]
        landscape = self.engine.landscape
        return np.clip(landscape.centre + shift, *landscape.bounds), self._state["jacobian"]

    def label(self, history: History) -> Label:
        """Profile the likelihood for one history."""
        if rough_limit(step_sources(history)[None])[0] < _STRONGEST:
            raise InputError(
                "This injection is over 100 times Planck's limit. It is excluded, and too far "
                "from the data to be fitted. `dmlimits chi2` gives a lower bound on its δχ²."
            )
        return self._label(self.engine.fit(history, *self.start(history)))

    def labels(self, histories: History) -> list[Label]:
        return [self.label(history) for history in histories]

    def _label(self, fit: Fit) -> Label:
        best_fit = dict(zip(self.names, fit.point.tolist(), strict=True))
        return Label(fit.chi2 - self.lcdm_fit.chi2, fit.parts, best_fit, fit.problem, len(fit.calls), fit.calls)


def _shipped_state(dataset: DataSet, precision: Mapping[str, Any]) -> dict[str, Array]:
    """The ΛCDM fit that comes with the package, if it is of this data set and of CLASS as it is set up now."""
    arrays, made_with = load_arrays(shipped("lcdm.npz"), "state")
    now = class_setup(precision)
    same = made_with["class_settings"] == now["class_settings"]
    return (
        arrays
        if same and dataset == PLANCK2018 and made_with["versions"]["classy"] == now["versions"]["classy"]
        else {}
    )
