"""Making a response: calling CLASS in rounds, each placed by a fit to those before it."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint, run_missing
from mcmc_driver.cmb.boltzmann import PRECISION, Boltzmann
from mcmc_driver.cmb.experiments import PRESETS
from mcmc_driver.cmb.theory import ALL_SPECTRA, COSMOLOGY, Layout
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.injection.recombination import step_sources
from mcmc_driver.profiling.bulk import ResponseEngine
from mcmc_driver.profiling.design import opening_call, refining_calls
from mcmc_driver.profiling.exact import class_setup
from mcmc_driver.profiling.response import Response, fit_response
from mcmc_driver.profiling.visibility import Gas
from mcmc_driver.storage import load_arrays, save_arrays, shipped

L_MAX, CALLS = 3000, 520
_REDSHIFTS = tuple(np.expm1(np.linspace(0, np.log(6), 41)).tolist())
#: The share of the calls that is made by the end of each round, and the highest δχ² in it.
_OPENING, _ROUNDS = 0.375, ((0.53, 60), (0.69, 300), (0.85, 1000), (1, 1000))


def _call(path: Path, boltzmann: Boltzmann, cosmology: Array, history: History) -> None:
    try:
        theory = boltzmann(cosmology, history).theory
    except ComputationError as error:
        if not history.dxe_dz.any():
            raise
        # CLASS cannot follow some of the strongest histories, and the response does without them.
        save_arrays(path, "call", {}, {"problem": str(error)})
        return
    terms = np.array([history.dxe_dz, history.dtg_dz_k])
    save_arrays(path, "call", {"cosmology": cosmology, "terms": terms, "theory": theory}, {})


def calibrate(
    work: Path, *, l_max: int = L_MAX, precision: Mapping[str, Any] | None = None, calls: int = CALLS, workers: int = 2
) -> Response:
    """A response up to `l_max`, with CLASS's `precision` on top of ours. It resumes from the calls in `work`."""
    boltzmann = Boltzmann(Layout(l_max, _REDSHIFTS, ALL_SPECTRA), PRECISION | dict(precision or {}), time_limit_s=3600)
    setup = class_setup(boltzmann.precision)
    paths = [work / fingerprint(setup, l_max, calls) / f"{index:05}.npz" for index in range(calls)]
    best_fit = load_arrays(shipped("background.npz"), "background", [])[1]["best_fit"]
    centre = np.array([best_fit[name] for name in COSMOLOGY])
    basis = load_arrays(shipped("lcdm.npz"), "state")[0]["basis"][: centre.size, : centre.size]

    def fitted(count: int) -> Response:
        made = [arrays for path in paths[:count] if (arrays := load_arrays(path, "call")[0])]
        cosmology, terms, theory = (np.array([one[name] for one in made]) for name in ("cosmology", "terms", "theory"))
        gas = Gas.heated_by(step_sources(History(ONE_PLUS_Z - 1, terms[:, 0], terms[:, 1])))
        return fit_response(boltzmann.layout, cosmology, gas, theory)

    done = 0
    for number, (share, highest) in enumerate(((_OPENING, 0), *_ROUNDS)):
        own = paths[done : round(share * calls)]
        if not all(path.exists() for path in own):
            print(f"Round {number + 1} of {1 + len(_ROUNDS)}", file=sys.stderr)
            if done:
                points = refining_calls(
                    ResponseEngine(PRESETS["planck_forecast"], fitted(done)), len(own), highest, number
                )
            else:
                points = [opening_call(index, centre, basis) for index in range(len(own))]
            run_missing(_call, {path: (boltzmann, *point) for path, point in zip(own, points, strict=True)}, workers)
        done += len(own)
    response = fitted(calls)
    response.header.update(setup)
    return response
