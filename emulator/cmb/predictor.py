"""A trained emulator, run in NumPy, and its file."""

import os
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from emulator.cmb import curve
from emulator.cmb.architecture import WIDTH, Architecture
from emulator.cmb.features import Encoder
from mcmc_driver.arrays import Array
from mcmc_driver.errors import InputError
from mcmc_driver.injection.history import NO_INJECTION, History
from mcmc_driver.rules import LEVELS
from mcmc_driver.storage import load_arrays, save_arrays, shipped

KIND = "emulator"


@dataclass(frozen=True)
class Curves:
    """For each history: B per unit of amplitude, the largest B with labels, and the network's outputs.

    `gain` is 0 if nothing is deposited, and NaN outside the domain.
    """

    gain: Array
    reach: Array
    outputs: Array


@dataclass(frozen=True)
class Predictor:
    """The encoder, the weights by ``layer/weight``, and the header that `training` gives them.

    Beside Keras's layers there is ``novelty``, which whitens the last hidden layer as it was in training.
    """

    architecture: Architecture
    encoder: Encoder
    weights: dict[str, Array]
    header: dict[str, Any]

    def save(self, path: Path, provenance: dict[str, Any]) -> None:
        arrays = {f"encoder/{name}": values for name, values in asdict(self.encoder).items()} | self.weights
        save_arrays(path, KIND, arrays, {**self.header, **provenance, "architecture": asdict(self.architecture)})

    def curves(self, history: History) -> Curves:
        size, features, inside = self.encoder(history)
        last = self.last_layer(np.where(inside[:, None, None], features, 0))
        outputs, whitened = self._linear("curve", last), self._linear("novelty", last)
        # The network learns its error from labels that it fits, so that alone misses what is new to it.
        own_power, novelty_power = self.header["error_powers"]
        outputs[:, curve.ERROR] *= own_power
        outputs[:, curve.ERROR.start] += novelty_power * np.log1p(np.einsum("ij,ij->i", whitened, whitened))
        table = curve.tabulated(outputs[:, curve.CURVE])
        # A curve holds as far as its labels went, and no farther than it rises.
        falls = (np.diff(table, append=-np.inf) < 0) & (table > LEVELS["two-sided"] / 2)
        reach = np.minimum(np.exp(outputs[:, curve.REACH], dtype=float), curve.GRID[falls.argmax(axis=1)])
        gain = np.where(size > 0, np.where(inside, size * np.exp(outputs[:, curve.GAIN]), np.nan), 0)
        return Curves(gain, np.minimum(reach, self.header["largest_reach"]), outputs)

    def outputs(self, features: Array) -> Array:
        """The network alone, on `features` [history, bin, term]."""
        return self._linear("curve", self.last_layer(features))

    def last_layer(self, features: Array) -> Array:
        x, paper = features, self.architecture.paper
        for index in range(len(self.architecture.filters)):
            taps = [x[:, tap : x.shape[1] - WIDTH + 1 + tap : 1 if paper else 2] for tap in range(WIDTH)]
            x = self._hidden(f"conv{index}", np.concatenate(taps, axis=-1))
            x = np.maximum(x[:, :-1:2], x[:, 1::2]) if paper else x
        x = x.reshape(len(x), x.shape[1] * x.shape[2])
        for index in range(len(self.architecture.dense)):
            x = self._hidden(f"dense{index}", x)
        return x

    def _hidden(self, layer: str, x: Array) -> Array:
        x = self._linear(layer, x)
        if self.architecture.paper:
            return np.maximum(x, 0)
        x *= 0.5
        return x + x * np.tanh(x)  # SiLU

    def _linear(self, layer: str, x: Array) -> Array:
        kernel, bias = self.weights[f"{layer}/kernel"], self.weights[f"{layer}/bias"]
        flat = x.reshape(-1, x.shape[-1]) @ kernel.reshape(-1, bias.size)
        flat += bias
        return flat.reshape(*x.shape[:-1], bias.size)

    def error(self, scaled_size: Array, outputs: Array) -> Array:
        """The error of δχ² that holds about nineteen times in twenty: the network's and the labels' own."""
        slope = np.hypot(4, curve.delta_chi2(scaled_size, outputs[..., curve.CURVE]))
        own = self.header["error_factor"] * curve.squashed_error(scaled_size, outputs[..., curve.ERROR])
        return slope * np.hypot(own, self.header["label_error"] * (scaled_size > 0))


def load_predictor(path: os.PathLike[str] | str | None = None) -> Predictor:
    """The emulator in `path`, or the shipped one. The file holds plain arrays, so nothing in it is run."""
    file = shipped("emulator.npz") if path is None else Path(path).expanduser().resolve()
    return _load(file, file.stat().st_mtime_ns if path is not None and file.exists() else 0)


@lru_cache(maxsize=8)
def _load(path: Path, _modified: int) -> Predictor:
    arrays, header = load_arrays(path, KIND)
    try:
        sizes: dict[str, Any] = {
            key: tuple(x) if isinstance(x, list) else x for key, x in header["architecture"].items()
        }
        encoder = Encoder(*(arrays.pop(f"encoder/{field.name}") for field in fields(Encoder)))
        predictor = Predictor(Architecture(**sizes), encoder, arrays, header)
        trial = predictor.curves(History.stack([NO_INJECTION]))
        if not np.isfinite(predictor.error(np.ones(1), trial.outputs)) or not isinstance(header["dataset"], str):
            raise ValueError("its weights are not finite")
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is damaged, and is no whole dmlimits emulator: {error}.") from None
    return predictor
