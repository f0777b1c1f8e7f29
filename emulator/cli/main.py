"""The command line: its options, and its exit statuses."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from emulator.cli import commands, output
from emulator.cmb.limits import DEFAULT_RULE, RULES
from mcmc_driver.errors import ComputationError, InputError, SetupError
from mcmc_driver.injection.channels import THRESHOLD_GEV

_COMMANDS = {
    "limit": (commands.limit, "Planck's 95 per cent upper limit on the annihilation cross-section"),
    "chi2": (commands.chi2, "delta chi^2 of a model against LCDM, from the emulator"),
    "profile": (commands.profile, "delta chi^2 exactly, from CLASS and the likelihood (needs the scan extra)"),
    "history": (commands.history, "the dx_e/dz and dT_g/dz that a model causes"),
}
#: /dev/stdout leads to the file that the shell redirects to, which must not be replaced.
_STREAMS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


class _Once(argparse.Action):
    """Refuses a repeated option, of which argparse would keep the last."""

    def __call__(self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, *_: Any) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"--{self.dest} is given twice; give it once, with commas between its parts")
        setattr(options, self.dest, value)


def _new_file(text: str) -> Path:
    """A path that can be written, checked before any work is done."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for an unknown user)
    if path.parent in _STREAMS or (path.exists() and not path.is_file()):
        raise argparse.ArgumentTypeError(f"{path} is not an ordinary file")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    return path.resolve()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dmlimits", description="Planck limits on dark-matter annihilation.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (run, summary) in _COMMANDS.items():
        command = subparsers.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        series = ", a list with commas, or first:last:count, even in the logarithm" * (name in ("limit", "chi2"))
        command.add_argument(
            "--br",
            action=_Once,
            required=True,
            help=f"a channel, or ratios that sum to 1, as in ee=0.4,bb=0.6. Channels: {' '.join(THRESHOLD_GEV)}",
        )
        command.add_argument(
            "--mass", action=_Once, required=True, help=f"from 10keV to 100TeV (a bare number is in GeV){series}"
        )
        if name != "limit":
            command.add_argument("--sigmav", action=_Once, required=True, help=f"the cross-section in cm^3/s{series}")
        if name != "history":
            levels = ", ".join(f"{rule} at delta chi^2 = {level}" for rule, level in RULES.items())
            command.add_argument(
                "--rule", type=str.lower, choices=RULES, default=DEFAULT_RULE, help=f"{levels} (default: %(default)s)"
            )
        command.add_argument(
            "--format", type=str.lower, choices=output.FORMATS, help="default: by the suffix of --output, or table"
        )
        command.add_argument("--output", type=_new_file, metavar="FILE", help="write there instead of printing")
        if name == "limit":
            command.add_argument("--plot", type=_new_file, metavar="FILE", help="also draw it: .pdf, .png or .svg")
    return parser


def _attach_negative_values(arguments: Sequence[str]) -> list[str]:
    """argparse takes ``-5GeV`` for an option, and would then report a missing value instead of a negative one."""
    attached: list[str] = []
    for argument in arguments:
        if attached and attached[-1] in ("--mass", "--sigmav") and re.match(r"-[^-]", argument):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 2 for bad input or a missing installation, and 1 for any other failure."""
    try:
        options = _parser().parse_args(_attach_negative_values(sys.argv[1:] if arguments is None else arguments))
        if options.output and options.output == getattr(options, "plot", None):
            raise InputError("--output and --plot name the same file. Give each its own.")
        form = options.format or output.format_for(options.output)
        output.write(options.run(options), form, options.output)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Keep Python's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, SetupError, ComputationError, OSError) as error:
        print(f"dmlimits: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | SetupError) else 1
    except KeyboardInterrupt:
        return 130
    return 0
