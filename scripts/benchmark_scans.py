"""Time the engines beside Cobaya's minimiser, and scans of three sizes. Needs the `scan` extra and the Planck files."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cobaya
import numpy as np
import psutil

from mcmc_driver.cmb.likelihood import own_logging
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.injection.families import random_particle
from mcmc_driver.injection.history import History
from mcmc_driver.injection.models import annihilation_history
from mcmc_driver.profiling.bulk import ResponseEngine
from mcmc_driver.profiling.exact import Profiler


def cpu_seconds(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """What `job` returns, and the CPU time of this process and its children."""
    before = sum(os.times()[:4])
    return job(*arguments), sum(os.times()[:4]) - before


def bobyqa(profiler: Profiler, history: History) -> float:
    """The least χ² that Cobaya's BOBYQA finds in one run, from ΛCDM's best fit and with its covariance."""
    landscape, found = profiler.engine.landscape, []

    def log_likelihood(**values: float) -> float:
        cosmology, nuisance = np.split(np.array([values[name] for name in profiler.names]), [len(COSMOLOGY)])
        theory = profiler.engine.boltzmann(cosmology, history).theory
        found.append(sum(profiler.likelihood.parts(theory, nuisance).values()))
        return -found[-1] / 2

    centres = zip(profiler.names, landscape.centre, 8 * np.linalg.norm(landscape.basis, axis=1), strict=True)
    minimiser = {"ignore_prior": True, "best_of": 1, "covmat": landscape.basis @ landscape.basis.T}
    info: Any = {
        "likelihood": {"same": {"external": log_likelihood, "input_params": list(profiler.names)}},
        "params": {name: {"prior": {"min": x - span, "max": x + span}, "ref": x} for name, x, span in centres},
        "sampler": {"minimize": minimiser | {"covmat_params": list(profiler.names)}},
        "debug": 40,
    }
    with own_logging():
        cobaya.run(info)
    print(f"BOBYQA made {len(found)} calls", flush=True)
    return min(found)


def engines(models: int) -> None:
    rng, profiler, bulk = np.random.default_rng(7), Profiler(), ResponseEngine()
    _, setup = cpu_seconds(bulk.state)
    histories = History.stack([annihilation_history(*random_particle(rng), 1) for _ in range(400)])
    histories = histories.scaled(bulk.limits(histories) * rng.uniform(0.8, 1.2, 400))
    response = cpu_seconds(bulk.labels, histories)[1] / 400
    labels, newton = zip(*(cpu_seconds(profiler.label, history) for history in list(histories)[:6]), strict=True)
    least, theirs = zip(*(cpu_seconds(bobyqa, profiler, history) for history in list(histories)[:models]), strict=True)
    print(f"BOBYQA: {np.mean(theirs):.0f} s a label")
    print(f"Newton: {np.mean(newton):.2f} s, {np.mean(theirs) / np.mean(newton):.0f} times less")
    print(
        "Newton's χ² less BOBYQA's:", [round(sum(a.chi2.values()) - b, 3) for a, b in zip(labels, least, strict=False)]
    )
    print(f"Response: {1e3 * response:.2f} ms after {setup:.1f} s, {np.mean(theirs) / response:.0f} times less")


def scan(settings: str, workers: int, folder: Path) -> None:
    command = [sys.executable, "-m", "emulator.cli", "scan", settings, "--workers", str(workers), "--output", folder]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
            time.sleep(0.5)
    assert process.returncode == 0
    print(
        f"{Path(settings).stem}, {workers} workers: {time.perf_counter() - began:.0f} s, {peak / 1e6:.0f} MB",
        flush=True,
    )


def scans() -> None:
    with tempfile.TemporaryDirectory() as name:
        tenth = Path(name, "tenth.toml")
        tenth.write_text('[[models]]\nbranching = "ee"\nmass = "1MeV:100TeV:50"\ntimes_limit = "1e-3:20:79"')
        for number, (settings, workers) in enumerate([(str(tenth), 2), ("paper", 2), ("paper", 1)]):
            scan(settings, workers, Path(name, str(number)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("engines", "scans"))
    parser.add_argument("--models", type=int, default=2, help="that BOBYQA fits")
    options = parser.parse_args()
    engines(options.models) if options.part == "engines" else scans()
