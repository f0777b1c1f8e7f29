"""The network and the recipe that a user names: a preset, or a TOML file."""

from pathlib import Path

from emulator.cmb.architecture import Architecture
from emulator.cmb.predictor import load_predictor
from emulator.scaffold.recipe import RECIPE_KEYS, Recipe, layer_sizes, recipe_in
from mcmc_driver.entries import Entries, located, one_of, read_toml
from mcmc_driver.errors import InputError

#: The recipe of a sweep's longest trials.
SWEEP = Recipe(rounds=9, steps=600)
#: arXiv:2101.10360 gives the first convolution's filters, the dense widths and the learning rate.
PAPER = (
    Architecture(30, (512, 64), (88, 112), paper=True),
    Recipe(1e-4, 32, weight_decay=0, final_share=1, beta_2=0.999),
)


def network_named(name: str) -> tuple[Architecture, Recipe]:
    """``default``, which is the shipped emulator's network, ``paper``, or a file of changes to the default."""
    shipped, path = load_predictor(), Path(name).expanduser()
    default = shipped.architecture, Recipe(learning_rate=shipped.header["recipe"]["learning_rate"])
    if not path.suffix:
        return {"default": default, "paper": PAPER}[one_of(name, ("default", "paper"), "network (or a .toml file)")]
    table, (architecture, recipe) = read_toml(path), default
    with located(path):
        entries = Entries(table, ("bins", "filters", "dense", *RECIPE_KEYS))
        bins = entries.number("bins", 4, 120, architecture.bins, int)
        architecture = Architecture(bins, *layer_sizes(entries, architecture))
        if not architecture.multiplications():
            raise InputError(
                "Each convolution halves the bins, and these leave none. Give more bins, or fewer filters."
            )
        return architecture, recipe_in(entries, recipe)
