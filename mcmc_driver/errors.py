"""The errors that a user can act on."""

from importlib.util import find_spec


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause and the remedy."""


class SetupError(RuntimeError):
    """A package or a data file that the job needs is not installed."""


class ComputationError(RuntimeError):
    """CLASS failed or hung, or a fit did not converge."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `SetupError` unless each of `modules`, which the install extra `extra` brings, is there."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise SetupError(f"This needs {' and '.join(missing)}. In the dmlimits folder, run: pip install '.[{extra}]'")
