"""Fitting a Keras network with early stopping, so that it can resume, and its weights as plain arrays."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from emulator.scaffold.recipe import Recipe
from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint
from mcmc_driver.errors import ComputationError
from mcmc_driver.storage import load_arrays, save_arrays

#: Inputs and targets.
Examples = tuple[Array, Array]
#: The loss of each example, from the targets and the outputs.
Loss = Callable[[Any, Any], Any]


def examples_key(*splits: Examples) -> str:
    return fingerprint(*(array.tobytes() for split in splits for array in split))


def fit(
    model: keras.Model,
    losses: tuple[Loss, Loss],
    splits: tuple[Examples, Examples],
    recipe: Recipe,
    checkpoint: Path | None = None,
) -> dict[str, list[float]]:
    """Train `model` on the first of `splits` by the first of `losses`, and judge each round by the second of both.

    The model is left with the weights of its best round, and the judged losses by round are returned. After each
    round the whole state goes to `checkpoint`, from which the same fit goes on as if it had not stopped.
    """
    schedule = keras.optimizers.schedules.CosineDecay(recipe.learning_rate, recipe.rounds * recipe.steps)
    optimizer = keras.optimizers.Adam(schedule, beta_2=0.99, weight_decay=recipe.weight_decay or None)
    optimizer.build(model.trainable_variables)
    state = [*model.variables, *optimizer.variables]
    key = fingerprint(recipe, examples_key(*splits), *(variable.numpy().tobytes() for variable in model.variables))
    record: dict[str, list[float]] = {"training": [], "validation": []}
    best = export_weights(model)
    if checkpoint and checkpoint.exists() and (saved := load_arrays(checkpoint, "checkpoint"))[1]["key"] == key:
        for index, variable in enumerate(state):
            variable.assign(saved[0][str(index)])
        best, record = {name: saved[0][name] for name in best}, saved[1]["losses"]

    @tf.function(jit_compile=True)
    def one_step(inputs: Any, targets: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(losses[0](targets, model(inputs, training=True)))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    @tf.function
    def one_round(inputs: Any, targets: Any, batches: Any) -> None:
        for rows in batches:
            one_step(tf.gather(inputs, rows), tf.gather(targets, rows))

    judge = tf.function(lambda inputs, targets: tf.reduce_mean(losses[1](targets, model(inputs))))
    training, validation = splits
    sample = np.random.default_rng(recipe.seed).permutation(len(training[0]))[: len(validation[0])]
    tensors = [tf.constant(array) for array in training]
    done = len(record["validation"])
    with tqdm(total=recipe.rounds, initial=done, unit="round", disable=checkpoint is None) as progress:
        for number in range(done, recipe.rounds):
            if number and number - 1 - np.argmin(record["validation"]) >= recipe.patience:
                break
            rng = np.random.default_rng([recipe.seed, number])
            one_round(*tensors, rng.integers(len(training[0]), size=(recipe.steps, recipe.batch)))
            record["training"].append(float(judge(*(array[sample] for array in training))))
            record["validation"].append(float(judge(*validation)))
            if not np.isfinite(record["validation"][-1]):
                raise ComputationError("Training diverged. Lower the learning rate.")
            if np.argmin(record["validation"]) == number:
                best = export_weights(model)
            if checkpoint:
                arrays = {str(index): variable.numpy() for index, variable in enumerate(state)}
                save_arrays(checkpoint, "checkpoint", arrays | best, {"key": key, "losses": record})
            progress.set_postfix(validation=record["validation"][-1], refresh=False)
            progress.update()
    import_weights(model, best)
    return record


def export_weights(model: keras.Model) -> dict[str, Array]:
    """The weights by ``layer/weight``."""
    return {f"{layer.name}/{weight.name}": weight.numpy() for layer in model.layers for weight in layer.weights}


def import_weights(model: keras.Model, arrays: Mapping[str, Array]) -> None:
    """Give `model` the weights that `export_weights` took from a network like it."""
    for layer in model.layers:
        layer.set_weights([arrays[f"{layer.name}/{weight.name}"] for weight in layer.weights])
