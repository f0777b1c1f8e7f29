"""Fitting a Keras network with early stopping, and moving its weights to and from plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import keras
import tensorflow as tf
from tqdm import tqdm

from mcmc_driver.arrays import Array

#: Inputs, targets and the weight of each in the loss.
Examples = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Recipe:
    """Adam with a cosine schedule. A round is `steps` batches, after which the validation loss is taken."""

    learning_rate: float = 0.002
    batch: int = 128
    rounds: int = 30
    steps: int = 500
    #: Rounds without a better validation loss before training stops.
    patience: int = 15
    seed: int = 0


def fit(
    model: keras.Model, loss: keras.Loss, train: Examples, validation: Examples, recipe: Recipe
) -> dict[str, list[float]]:
    """Train `model`, leave it with the weights of its best round, and return the losses by round."""
    schedule = keras.optimizers.schedules.CosineDecay(recipe.learning_rate, recipe.rounds * recipe.steps)
    model.compile(keras.optimizers.Adam(schedule), loss, steps_per_execution=recipe.steps, jit_compile=True)
    examples = tf.data.Dataset.from_tensor_slices(train).cache()
    batches = examples.shuffle(len(train[0]), seed=recipe.seed).repeat().batch(recipe.batch, drop_remainder=True)
    with tqdm(total=recipe.rounds) as progress:
        callbacks = [
            keras.callbacks.EarlyStopping(patience=recipe.patience, restore_best_weights=True),
            keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: progress.update()),
        ]
        record = model.fit(
            batches,
            epochs=recipe.rounds,
            steps_per_epoch=recipe.steps,
            validation_data=validation,
            validation_batch_size=len(validation[0]),
            callbacks=callbacks,
            shuffle=False,
            verbose=0,
        )
    return record.history


def export_weights(model: keras.Model) -> dict[str, Array]:
    """The weights by ``layer/weight``."""
    return {f"{layer.name}/{weight.name}": weight.numpy() for layer in model.layers for weight in layer.weights}


def import_weights(model: keras.Model, arrays: Mapping[str, Array]) -> None:
    """Give `model` the weights that `export_weights` took from a network like it."""
    for layer in model.layers:
        layer.set_weights([arrays[f"{layer.name}/{weight.name}"] for weight in layer.weights])
