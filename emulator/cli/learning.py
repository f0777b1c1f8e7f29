"""The commands that train an emulator. Each checks its input before it imports TensorFlow."""

import sys
from argparse import Namespace
from dataclasses import replace

from emulator.cli import options as add
from emulator.cli.output import Result
from emulator.cmb.settings import SWEEP, network_named, network_text
from mcmc_driver.errors import InputError, require_extra
from mcmc_driver.storage import atomic, versions


def _add_shared(command: add.Parser, rounds: str) -> None:
    command.add_argument("labels", type=add.any_path, nargs="+", help="scan folders or .parquet files of one data set")
    command.add_argument("--rounds", type=add.whole_number(1, 10_000), help=rounds)
    command.add_argument("--seed", type=add.whole_number(0, 2**31), default=0)
    add.add_format(command)


def add_train(command: add.Parser) -> None:
    _add_shared(command, "the most rounds of training, in place of the network's own")
    command.add_argument("--output", type=add.file_ending(".npz"), required=True, metavar="FILE")
    command.add_argument(
        "--network", default="default", help="default, paper, or a .toml file such as tune's best.toml"
    )


def train(options: Namespace) -> Result:
    """train an emulator on labels, and report on those of the split test"""
    architecture, recipe = network_named(options.network)
    recipe = replace(recipe, rounds=options.rounds or recipe.rounds, seed=options.seed)
    require_extra("train", "keras", "tensorflow", "pyarrow")
    from emulator.cmb.examples import gather

    labels = gather(options.labels)
    from emulator.cmb import training
    from emulator.cmb.report import compared, error_table
    from emulator.scaffold.report import loss_figure, save_figure

    checkpoint, plot = (options.output.with_suffix(suffix) for suffix in (".resume.npz", ".loss.png"))
    predictor = training.train(labels, architecture, recipe, checkpoint)
    predictor.save(options.output, {"script": "dmlimits train", "versions": versions("keras")})
    checkpoint.unlink()
    save_figure(plot, loss_figure(predictor.header["losses"]))
    split = "test" if (labels.rows["split"] == "test").any() else "validation"
    table = error_table(compared(predictor, labels.split(split))).reset_index()
    if split != "test" or "exact" not in set(table["labels"]):
        print('For a report against CLASS, add a scan with engine = "newton" and split = "test".', file=sys.stderr)
    return Result(
        f"Emulator of {labels.dataset} in {options.output.name}, losses in {plot.name}\nErrors on the split {split}",
        {name: column.to_numpy() for name, column in table.items()},
        {"dataset": labels.dataset, "split": split},
        (),
        packages=("keras",),
    )


def add_tune(command: add.Parser) -> None:
    _add_shared(command, f"of the longest trials (default: {SWEEP.rounds})")
    command.add_argument("--output", type=add.any_path, required=True, metavar="FOLDER", help="where a sweep resumes")


def tune(options: Namespace) -> Result:
    """choose a network's filters, depth, widths and learning rate, with Keras Tuner's Hyperband"""
    if options.output.is_file():
        raise InputError(f"{options.output} is a file. Give a folder.")
    require_extra("train", "keras", "keras_tuner", "tensorflow", "tensorboard", "pyarrow")
    from emulator.cmb.examples import gather

    labels = gather(options.labels)
    from emulator.cmb import training

    recipe = replace(SWEEP, rounds=options.rounds or SWEEP.rounds, seed=options.seed)
    trials = training.tune(labels, options.output / "trials", recipe)
    best = network_text(*training.network_of(trials.iloc[0].to_dict(), recipe))
    for name, text in {"trials.csv": trials.to_csv(index=False), "best.toml": best}.items():
        with atomic(options.output / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return Result(
        f"Trials, best first. Train the best with --network {options.output / 'best.toml'}",
        {name: column.to_numpy() for name, column in trials.items()},
        {"dataset": labels.dataset},
        (),
        packages=("keras", "keras-tuner"),
    )
