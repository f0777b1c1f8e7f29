"""Time dmlimits beside its peers, in one run. Needs the `train` extra, and Linux or macOS.

Hazma needs an older NumPy, so it runs in an environment of its own: `make benchmark` sets that up.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import emulator
from emulator.cmb.features import binned, features, size_and_shape
from emulator.cmb.predictor import shipped_predictor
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

    predictor = shipped_predictor()
    mass = np.geomspace(100, 1e4, 35)[:, None]
    sigmav = emulator.limit(PAPER_MIXTURE, mass) * np.geomspace(1e-3, 20, 17)
    bins = binned(emulator.history(PAPER_MIXTURE, mass, sigmav)).reshape(595, -1, 2)
    model, inputs = keras_model(predictor), features(bins).astype(np.float32)

    def network() -> object:
        size, shape = size_and_shape(bins)
        return predictor.curves(shape).delta_chi2(size)

    theirs = min(seconds(partial(model.predict, inputs, batch_size=batch, verbose=0)) for batch in (32, 595))
    compare("595 points, network alone", seconds(network), "Keras's predict", theirs)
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


def scaling() -> None:
    rng = np.random.default_rng(0)
    for count in (1, 200, 10_000, 1_000_000):
        job = partial(emulator.limit, PAPER_MIXTURE, 10 ** rng.uniform(2, 5, count))
        taken = seconds(job, 1 if count > 10_000 else 21)
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"Python, {count:,} masses: {1e6 * taken / count:.3g} µs each, {peak:.3g} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hazma-python", type=Path, required=True, help="the Python that has Hazma")
    against_hazma(parser.parse_args().hazma_python)
    command_line()
    scaling()
    against_keras()
