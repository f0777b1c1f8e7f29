"""How a network is fitted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Adam with a cosine schedule. A round is `steps` batches, after which the validation loss is taken."""

    learning_rate: float = 0.003
    batch: int = 128
    rounds: int = 40
    steps: int = 1000
    #: Rounds without a better validation loss before training stops.
    patience: int = 20
    weight_decay: float = 0.02
    seed: int = 0
