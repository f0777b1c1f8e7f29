import numpy as np
import pytest

pytest.importorskip("tensorflow", reason="TensorFlow has no release for this Python")

import keras

from emulator.cmb.features import binned, features, size_and_shape
from emulator.cmb.network import Architecture
from emulator.cmb.predictor import shipped_predictor
from emulator.cmb.report import label_errors
from emulator.cmb.training import keras_model, train
from emulator.scaffold.fit import Recipe
from mcmc_driver.scans.table import histories


def test_numpy_equals_keras(labels, tmp_path):
    predictor, bins = shipped_predictor(), binned(histories(labels))
    keras_model(predictor).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    assert model.input_shape == (None, 30, 2)
    assert any(isinstance(layer, keras.layers.Conv1D) for layer in model.layers)
    size, shape = size_and_shape(bins)
    theirs = model.predict(features(bins), verbose=0)[:, 0]
    np.testing.assert_allclose(predictor.curves(shape).delta_chi2(size), theirs, rtol=1e-4, atol=1e-4)


def test_training_learns_and_never_reads_the_test_rows(labels):
    poisoned = labels.assign(delta_chi2=labels["delta_chi2"].where(labels["split"] != "test"))
    architecture, validation = Architecture(filters=(8,), dense=(8,)), labels[labels["split"] == "validation"]
    before, after = (
        label_errors(train(poisoned, architecture, recipe), validation).loc["1 to 10", "mean"]
        for recipe in (Recipe(learning_rate=0.0, rounds=1, steps=1), Recipe(rounds=6))
    )
    assert after < min(0.05, before / 2)
