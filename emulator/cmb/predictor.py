"""The trained network, run in NumPy."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from emulator.cmb.curve import Curves
from mcmc_driver.arrays import Array
from mcmc_driver.storage import load_arrays, shipped

KIND = "CMB emulator"


@dataclass(frozen=True)
class Predictor:
    """Exported weights, named ``layer/weight``, and the header of their file."""

    weights: dict[str, Array]
    header: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Predictor":
        return cls(*load_arrays(path, KIND))

    @property
    def largest_size(self) -> float:
        """The size of history up to which there were labels."""
        return self.header["largest_size"]

    def curves(self, shapes: Array) -> Curves:
        """The curve of δχ² for each of `shapes` [..., bin, term]."""
        architecture = self.header["architecture"]
        x = (shapes - self.weights["shape/mean"]) / self.weights["shape/spread"]
        for index in range(len(architecture["filters"])):
            windows = np.concatenate([x[..., tap : x.shape[-2] - 2 + tap : 2, :] for tap in range(3)], axis=-1)
            x = np.tanh(self._linear(f"conv{index}", windows))
        x = x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])
        for index in range(len(architecture["dense"])):
            x = np.tanh(self._linear(f"dense{index}", x))
        curve = self._linear("curve", x)
        return Curves(np.exp(curve[..., 0]), curve[..., 1:])

    def _linear(self, layer: str, x: Array) -> Array:
        kernel, bias = self.weights[f"{layer}/kernel"], self.weights[f"{layer}/bias"]
        flat = x.reshape(-1, x.shape[-1]) @ kernel.reshape(-1, bias.size) + bias
        return flat.reshape(*x.shape[:-1], bias.size)


@cache
def shipped_predictor() -> Predictor:
    """The emulator of `planck2018` that comes with the package."""
    return Predictor.load(shipped("emulator.npz"))
