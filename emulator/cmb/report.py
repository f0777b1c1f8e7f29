"""How well an emulator does on exact labels."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from emulator.cmb.features import binned, size_and_shape
from emulator.cmb.limits import RULES
from emulator.cmb.predictor import Predictor
from mcmc_driver.arrays import Array
from mcmc_driver.scans.table import histories

#: Labels up to this δχ² describe the curve near the limit.
NEAR_LIMIT = 16.0


def exact_limit(amplitude: Array, delta_chi2: Array, level: float) -> float:
    """Where the cubic through the origin that fits one model's labels crosses `level`."""
    near = delta_chi2 < NEAR_LIMIT
    top = amplitude[near].max()
    cubic = np.polynomial.Polynomial.fit(amplitude[near], delta_chi2[near], [1, 2, 3], [0, top], window=[0, 1])
    return brentq(cubic - level, 0, top, xtol=1e-9 * top)


def label_errors(predictor: Predictor, labels: pd.DataFrame) -> pd.DataFrame:
    """The count, mean and worst |error| in each range of δχ². Above 10 the error is relative."""
    size, shape = size_and_shape(binned(histories(labels)))
    exact = labels["delta_chi2"].to_numpy()
    error = np.abs(predictor.curves(shape).delta_chi2(size) - exact) / np.where(exact > 10, exact, 1)
    ranges = pd.cut(exact, [-np.inf, 1, 10, np.inf], labels=["below 1", "1 to 10", "above 10, relative"])
    return pd.Series(error).groupby(ranges, observed=True).agg(["count", "mean", "max"])


def limit_errors(predictor: Predictor, labels: pd.DataFrame, rule: str) -> pd.DataFrame:
    """For each model with labels on both sides of its limit: the exact limit, and the emulator's error."""
    rows = {}
    for model, points in labels.groupby(["branching", "mass_GeV"]):
        sigmav = points["sigmav_cm3_s"].to_numpy()
        exact = exact_limit(sigmav, points["delta_chi2"].to_numpy(), RULES[rule])
        size, shape = size_and_shape(binned(histories(points))[0] / sigmav[0])
        emulated = float(predictor.curves(shape).crossing(RULES[rule]) / size)
        rows[model] = {"exact": exact, "error": emulated / exact - 1}
    return pd.DataFrame.from_dict(rows, orient="index")
