"""The network and the recipe that a user names: a preset, or a TOML file."""

from dataclasses import replace
from pathlib import Path

from emulator.cmb.architecture import Architecture
from emulator.cmb.predictor import load_predictor
from emulator.scaffold.recipe import Recipe
from mcmc_driver.entries import Entries, located, one_of, read_toml
from mcmc_driver.errors import InputError

#: The recipe of a sweep's longest trials.
SWEEP = Recipe(rounds=9, steps=600)
#: arXiv:2101.10360 gives the first convolution's filters, the dense widths and the learning rate.
PAPER = Architecture(30, (512, 64), (88, 112), paper=True), Recipe(learning_rate=1e-4, batch=32, weight_decay=0)
_RECIPE = {"learning_rate": (1e-7, 1), "weight_decay": (0, 10)}
_COUNTS = {"batch": 10_000, "rounds": 10_000, "steps": 10_000, "patience": 10_000}


def network_named(name: str) -> tuple[Architecture, Recipe]:
    """``default``, which is the shipped emulator's network, ``paper``, or a file of changes to the default."""
    shipped, path = load_predictor(), Path(name).expanduser()
    default = shipped.architecture, Recipe(learning_rate=shipped.header["recipe"]["learning_rate"])
    if not path.suffix:
        return {"default": default, "paper": PAPER}[one_of(name, ("default", "paper"), "network (or a .toml file)")]
    table, (architecture, recipe) = read_toml(path), default
    with located(path):
        entries = Entries(table, ("bins", "filters", "dense", *_RECIPE, *_COUNTS))
        layers = {key: tuple(entries.get(key, list, getattr(architecture, key))) for key in ("filters", "dense")}
        if not all(
            len(sizes) <= 8 and all(type(n) is int and 0 < n <= 4096 for n in sizes) for sizes in layers.values()
        ):
            raise InputError("filters and dense are lists of up to 8 whole numbers from 1 to 4096.")
        architecture = Architecture(
            entries.number("bins", 4, 120, architecture.bins, int), layers["filters"], layers["dense"]
        )
        if not architecture.multiplications():
            raise InputError(
                "Each convolution halves the bins, and these leave none. Give more bins, or fewer filters."
            )
        changes = {key: entries.number(key, *bounds, getattr(recipe, key)) for key, bounds in _RECIPE.items()}
        changes |= {key: entries.number(key, 1, most, getattr(recipe, key), int) for key, most in _COUNTS.items()}
    return architecture, replace(recipe, **changes)


def network_text(architecture: Architecture, recipe: Recipe) -> str:
    """The TOML file of what a sweep chooses."""
    sizes = f"bins = {architecture.bins}\nfilters = {list(architecture.filters)}\ndense = {list(architecture.dense)}"
    return f"{sizes}\nlearning_rate = {recipe.learning_rate}\n"
