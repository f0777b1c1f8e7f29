"""What a worker does: label a range of a scan's points. It writes no label, and keeps nothing but its engine."""

import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint
from mcmc_driver.cmb.boltzmann import PRECISION
from mcmc_driver.errors import ComputationError, InputError, SetupError
from mcmc_driver.injection.history import History
from mcmc_driver.montepython.engine import MontePython
from mcmc_driver.profiling.bulk import ResponseEngine
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.profiling.label import Engine, Label
from mcmc_driver.profiling.response import load_response
from mcmc_driver.scans.folder import Part
from mcmc_driver.scans.plan import runs
from mcmc_driver.scans.settings import Settings
from mcmc_driver.scans.table import encode_labels, label_row
from mcmc_driver.storage import shipped, versions

FAILED = "failed: "
#: A likelihood holds the theory that it is working on, so each thread has an engine of its own.
_own = threading.local()


@dataclass(frozen=True)
class Job:
    """All that a worker needs. `key` names this run of the scan."""

    key: str
    settings: Settings
    folder: Path
    state: Mapping[str, Array]
    provenance: dict[str, Any]


def ingredients(settings: Settings) -> dict[str, Any]:
    """What decides the labels besides the settings."""
    response = settings.response or shipped("response.npz")
    load_response(settings.response)
    tables = (shipped(f"{name}.npz").read_bytes() for name in ("spectra", "deposition", "background"))
    packages = versions("cobaya", *["classy"] * (settings.engine != "response"))
    del packages["dmlimits"]
    return {"tables": fingerprint(*tables), "response": fingerprint(response.read_bytes()), "packages": packages}


def make_engine(settings: Settings, folder: Path, state: Mapping[str, Array] | None = None) -> Engine:
    response = load_response(settings.response)
    if settings.engine == "response":
        return ResponseEngine(settings.dataset, response, state)
    profiler = Profiler(
        PRECISION | settings.precision,
        dataset=settings.dataset,
        response=response,
        state=state,
        time_limit_s=settings.time_limit_s,
    )
    return (
        MontePython(settings.montepython, profiler, folder / "_montepython", state)
        if settings.montepython
        else profiler
    )


def _engine(job: Job) -> Engine:
    if getattr(_own, "key", None) != job.key:
        if differing := [key for key, value in ingredients(job.settings).items() if job.provenance[key] != value]:
            raise SetupError(
                f"A worker's {' and '.join(differing)} differ from the driver's. Install the same on both."
            )
        _own.engine, _own.key = make_engine(job.settings, job.folder, job.state), job.key
    return _own.engine


def label_part(job: Job, start: int, stop: int) -> Part:
    """The labels of the points from `start` up to `stop`."""
    engine, settings, began = _engine(job), job.settings, time.perf_counter()
    models = list(runs(settings.groups, settings.seed, start, stop))
    units = np.ones(len(models))
    if relative := [index for index, run in enumerate(models) if run.relative]:
        units[relative] = engine.limits(History.stack([models[index].model.history for index in relative]))
    points = [(run, size, size * unit) for run, unit in zip(models, units, strict=True) for size in run.amplitudes]
    placed = [run.model.history.scaled(amplitude) for run, _, amplitude in points if np.isfinite(amplitude)]
    made = _labels(engine, placed)
    found, unplaced = iter(made), Label(np.nan, {}, {}, "the model has no limit to count from")
    seconds = (time.perf_counter() - began) / len(points)
    rows = [
        {
            "point": start + index,
            "model": run.number,
            "split": run.split,
            "dataset": settings.dataset_name,
            "engine": settings.engine,
            "times_limit": size if run.relative else np.nan,
            **label_row(run.model, amplitude, next(found) if np.isfinite(amplitude) else unplaced, engine.lcdm),
            "seconds": seconds,
        }
        for index, (run, size, amplitude) in enumerate(points)
    ]
    calls = [asdict(call) for label in made for call in label.calls] if settings.keep_calls else []
    arrays = {name: np.array([call[name] for call in calls]) for name in (calls[0] if calls else ())}
    failed = any(label.problem.startswith(FAILED) for label in made)
    provenance = {**job.provenance, "lcdm_chi2": sum(engine.lcdm.chi2.values()), "lcdm": engine.lcdm.details()}
    return Part(start, len(rows), encode_labels(rows, provenance), failed, arrays)


def _labels(engine: Engine, histories: list[History]) -> list[Label]:
    """The engines that can fail take one history at a time."""
    try:
        return engine.labels(History.stack(histories)) if histories else []
    except ComputationError as error:
        return [Label(np.nan, {}, {}, f"{FAILED}{error}")] * len(histories)
    except InputError as error:
        return [Label(np.nan, {}, {}, str(error))] * len(histories)
