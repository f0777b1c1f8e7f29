"""The kinds of option that several commands take."""

import argparse
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from emulator.cli import output
from mcmc_driver.cmb.experiments import PLANCK2018, PRESETS
from mcmc_driver.rules import DEFAULT_RULE, RULES

#: /dev/stdout leads to the file that the shell redirects to, which must not be replaced.
_STREAMS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
SERIES = ", a list with commas, or first:last:count, even in the logarithm"
Parser = argparse.ArgumentParser


class Once(argparse.Action):
    """Refuses a repeated option, of which argparse would keep the last."""

    def __call__(self, parser: Parser, options: argparse.Namespace, value: Any, *_: Any) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{self.option_strings[0]} is given twice; give it once, with commas between its parts")
        setattr(options, self.dest, value)


def any_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for an unknown user)


def folder(text: str) -> Path:
    if (path := any_path(text)).is_file():
        raise argparse.ArgumentTypeError(f"{path} is a file; give a folder")
    return path


def new_file(text: str) -> Path:
    """A path that can be written, checked before any work is done."""
    path = any_path(text)
    if path.parent in _STREAMS or (path.exists() and not path.is_file()):
        raise argparse.ArgumentTypeError(f"{path} is not an ordinary file")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    return path.resolve()


def file_ending(*suffixes: str) -> Callable[[str], Path]:
    def checked(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"its name must end in {' or '.join(suffixes)}; got {text!r}")
        return new_file(text)

    return checked


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def checked(text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"it must be a whole number from {low} to {high:,}; got {text!r}")
        return int(text)

    return checked


def add_rule(command: Parser, rules: Collection[str] = RULES) -> None:
    meanings = "; ".join(f"{rule}: {RULES[rule]}" for rule in rules)
    command.add_argument(
        "--rule", type=str.lower, choices=rules, default=DEFAULT_RULE, help=f"{meanings} (default: %(default)s)"
    )


def add_model(command: Parser) -> None:
    command.add_argument("--model", type=any_path, metavar="FILE", help="an emulator that dmlimits train has made")


def add_format(command: Parser) -> None:
    command.add_argument(
        "--format", type=str.lower, choices=output.FORMATS, help="of the table that is printed or stored"
    )


def add_table(command: Parser, *, plot: bool = False) -> None:
    add_format(command)
    command.add_argument(
        "--output", dest="table", type=new_file, metavar="FILE", help="write there, in the format of its suffix"
    )
    if plot:
        command.add_argument(
            "--plot", type=file_ending(".pdf", ".png", ".svg"), metavar="FILE", help="also draw it: .pdf, .png or .svg"
        )


def add_dataset(command: Parser, default: str | None = PLANCK2018.name, *, response: bool = False) -> None:
    command.add_argument(
        "--dataset", default=default, help=f"{', '.join(PRESETS)}, a Cobaya .yaml file, or a .toml file of surveys"
    )
    if response:
        command.add_argument(
            "--response", type=any_path, metavar="FILE", help="a calibration in place of the shipped one"
        )


def add_workers(command: Parser, *, cluster: bool = False) -> None:
    command.add_argument(
        "--workers", type=whole_number(1, 10_000), help="processes of one thread (default: one for each core)"
    )
    if cluster:
        where = command.add_mutually_exclusive_group()
        where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler that is running already")
        where.add_argument(
            "--cluster", type=str.lower, choices=("slurm", "pbs"), help="submit the workers as batch jobs"
        )
