"""Time dmlimits beside its peers, in one run. Needs the `train` extra, and Linux or macOS.

Hazma needs an older NumPy, so it runs in an environment of its own: `make benchmark` sets that up.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import emulator
from emulator.cmb.predictor import load_predictor
from mcmc_driver.injection.families import PAPER_MIXTURE

MAIN_JOB = ["limit", "--br", "ee=0.34,bb=0.22,WW=0.22,mumu=0.22", "--mass", "100GeV"]
HAZMA = """
import json, sys, time, warnings
from hazma.single_channel import SingleChannelAnn
warnings.simplefilter("ignore")
masses_mev = json.load(sys.stdin)
SingleChannelAnn(masses_mev[0], "mu mu", 1.0).cmb_limit()
start = time.perf_counter()
for mass in masses_mev:
    SingleChannelAnn(mass, "mu mu", 1.0).cmb_limit()
print(time.perf_counter() - start)
"""
#: A child starts with its parent's peak memory, so a small parent stands between this script and the command.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))
"""


def seconds(job: Callable[[], object], repeats: int = 21) -> float:
    """The median time of `job`, after one run to warm up."""
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout


def compare(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{job}: {1e3 * ours:.4g} ms; {peer}: {1e3 * theirs:.4g} ms; {theirs / ours:.4g} times as fast", flush=True)


def against_hazma(python: Path) -> None:
    mass = np.geomspace(0.11, 10, 200)
    theirs = float(output(python, "-c", HAZMA, stdin=json.dumps((1e3 * mass).tolist())))
    compare("A limit on a 200-mass curve", seconds(lambda: emulator.limit("mumu", mass)) / 200, "Hazma", theirs / 200)


def against_keras() -> None:
    from emulator.cmb.training import keras_model  # after the other timings, which TensorFlow's threads would disturb

    predictor = load_predictor()
    mass = np.geomspace(100, 1e4, 35)[:, None]
    sigmav = emulator.limit(PAPER_MIXTURE, mass) * np.geomspace(1e-3, 20, 17)
    histories = emulator.history(PAPER_MIXTURE, mass.repeat(17), sigmav.ravel())
    model, inputs = keras_model(predictor), predictor.encoder(histories)[1]
    theirs = min(seconds(partial(model.predict, inputs, batch_size=batch, verbose=0)) for batch in (32, 595))
    compare("595 points, network alone", seconds(partial(predictor.outputs, inputs)), "Keras's predict", theirs)
    whole = seconds(lambda: emulator.delta_chi2(PAPER_MIXTURE, mass, sigmav))
    compare("595 points, from mass and cross-section", whole, "Keras's predict", theirs)


def command_line() -> None:
    command = Path(sys.executable).with_name("dmlimits")
    imports = seconds(partial(output, sys.executable, "-c", "import numpy, pandas"))
    compare(
        "A cold `dmlimits limit`", seconds(partial(output, command, *MAIN_JOB)), "importing NumPy and pandas", imports
    )
    for count in (1, 200, 10_000, 100_000):
        arguments = [*MAIN_JOB[:-1], f"100:1e5:{count}" if count > 1 else "100", "--format", "csv"]
        peak = float(output(sys.executable, "-c", PEAK_MEMORY, command, *arguments))
        print(f"Command, {count:,} masses: {seconds(partial(output, command, *arguments), 3):.3g} s, {peak:.0f} MB")


def report(what: str, count: int, job: Callable[[], object]) -> None:
    """The time for each of `count` values, and the memory that `job` allocates."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    taken = timeit.timeit(job, number=1) if count > 10_000 else seconds(job, 5)
    print(f"{what}, {count:,}: {1e6 * taken / count:.3g} µs each, {peak:.3g} MB", flush=True)


def scaling() -> None:
    rng = np.random.default_rng(0)
    for count in (1, 200, 10_000, 100_000):
        report("Limits", count, partial(emulator.limit, PAPER_MIXTURE, 10 ** rng.uniform(2, 5, count)))
    for count in (10_000, 1_000_000):
        mass = 10 ** rng.uniform(2, 5, count)
        for kind, masses in (("one mass", 100.0), ("as many masses", mass)):
            report(
                f"δχ², {kind}",
                count,
                partial(emulator.delta_chi2, PAPER_MIXTURE, masses, 1e-27 * masses * rng.random(count)),
            )
    mass, lifetime = np.geomspace(0.01, 1e4, 200), np.geomspace(1e13, 1e19, 200)
    report("Decay", 200, partial(emulator.limit, "ee", mass, decay=True))
    report("Lifetimes", 200, partial(emulator.limit, "ee", 1, lifetime=lifetime))
    report("Mediator", 200, partial(emulator.limit, "ee", mass, mediator=0.01))
    history = emulator.history("ee", 1, 1e-27)
    report(
        "A history",
        1,
        partial(emulator.limit, emulator.History(history.z[::2], history.dxe_dz[::2], history.dtg_dz_k[::2])),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hazma-python", type=Path, required=True, help="the Python that has Hazma")
    against_hazma(parser.parse_args().hazma_python)
    command_line()
    scaling()
    against_keras()
