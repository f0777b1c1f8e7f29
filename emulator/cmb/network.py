"""The Keras Conv1D network from the (30, 2) features to δχ². `predictor.py` is the same in NumPy."""

from dataclasses import dataclass

import keras
import numpy as np
from keras import layers, ops

from emulator.cmb.curve import COEFFICIENTS, response
from emulator.cmb.features import BINS, SIZE_WEIGHTS
from mcmc_driver.arrays import Array


@dataclass(frozen=True)
class Architecture:
    """The filters of each convolution (width 3, stride 2), the dense widths, and the L2 penalty on them."""

    filters: tuple[int, ...] = (12, 12)
    dense: tuple[int, ...] = (16,)
    penalty: float = 0.05


def build_network(architecture: Architecture, mean: Array, spread: Array) -> keras.Model:
    """An untrained network, which z-scores shapes by their `mean` and `spread` [bin, term].

    The history is split into its size and its shape. The convolutions see the shape alone and give
    the curve of δχ² against size, so a limit costs one pass however many cross-sections are tried.
    """
    features = keras.Input((BINS, 2), name="features")
    size = ops.sum(ops.power(10.0, features[:, :, 0]) * SIZE_WEIGHTS.astype(np.float32), axis=1)
    shape = features - ops.log10(size)[:, None, None]
    x = layers.Normalization(axis=(1, 2), mean=mean, variance=spread**2, name="z_score")(shape)

    penalty = keras.regularizers.L2(architecture.penalty)
    for index, filters in enumerate(architecture.filters):
        x = layers.Conv1D(filters, 3, 2, activation="tanh", kernel_regularizer=penalty, name=f"conv{index}")(x)
    x = layers.Flatten()(x)
    for index, width in enumerate(architecture.dense):
        x = layers.Dense(width, activation="tanh", kernel_regularizer=penalty, name=f"dense{index}")(x)
    curve = layers.Dense(1 + COEFFICIENTS, kernel_initializer="zeros", kernel_regularizer=penalty, name="curve")(x)
    delta_chi2 = response(size * ops.exp(curve[:, 0]), curve[:, 1:], ops.log1p)
    return keras.Model(features, delta_chi2[:, None])
