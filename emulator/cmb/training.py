"""Training the CMB emulator on a table of labels."""

from dataclasses import asdict

import keras
import numpy as np
import pandas as pd

from emulator.cmb.curve import COEFFICIENTS, response
from emulator.cmb.features import binned, features, size_and_shape
from emulator.cmb.network import Architecture, build_network
from emulator.cmb.predictor import Predictor
from emulator.scaffold.fit import Examples, Recipe, export_weights, fit, import_weights
from mcmc_driver.arrays import Array
from mcmc_driver.scans.table import histories


def tolerance(delta_chi2: Array) -> Array:
    """The error that costs the same in the loss at each δχ²: CLASS's noise, and half a per cent."""
    return 0.02 + 0.005 * np.abs(delta_chi2)


def _examples(labels: pd.DataFrame) -> Examples:
    target = labels["delta_chi2"].to_numpy(np.float32)
    return features(binned(histories(labels))).astype(np.float32), target[:, None], tolerance(target) ** -2


def train(labels: pd.DataFrame, architecture: Architecture, recipe: Recipe) -> Predictor:
    """Fit the rows of the split ``train``, and stop by those of ``validation``. Test rows are not read."""
    training, validation = (labels[labels["split"] == split] for split in ("train", "validation"))
    sizes, shapes = size_and_shape(binned(histories(training)))
    scaling = {"shape/mean": shapes.mean(axis=0), "shape/spread": shapes.std(axis=0)}
    keras.utils.set_random_seed(recipe.seed)
    model = build_network(architecture, *scaling.values())

    # Start from the one curve that fits all shapes best, so that the network learns only how they differ.
    target = training["delta_chi2"].to_numpy()
    terms = response(sizes[:, None], np.eye(COEFFICIENTS)) / tolerance(target)[:, None]
    model.get_layer("curve").bias.assign(np.append(0, np.linalg.lstsq(terms, target / tolerance(target))[0]))

    losses = fit(model, keras.losses.MeanSquaredError(), _examples(training), _examples(validation), recipe)
    header = {
        "dataset": labels.attrs["dataset"],
        "architecture": asdict(architecture),
        "recipe": asdict(recipe),
        "largest_size": float(sizes.max()),
        "labels": {"train": len(training), "validation": len(validation)},
    }
    curves = {f"training/{name}": np.array(values) for name, values in losses.items()}
    return Predictor({**scaling, **export_weights(model), **curves}, header)


def keras_model(predictor: Predictor) -> keras.Model:
    """The Keras network that has the weights of `predictor`."""
    architecture = Architecture(**predictor.header["architecture"])
    model = build_network(architecture, predictor.weights["shape/mean"], predictor.weights["shape/spread"])
    import_weights(model, predictor.weights)
    return model
