"""Runs an unmodified MontePython with a CLASS that cannot hang, and whose injected power is fixed.

The arguments are the time limit of a call, the ω_cdm of the table of deposition, and MontePython's own command.
"""

import os
import runpy
import signal
import sys
from pathlib import Path
from typing import Any

import classy

_CARRIER = "DM_annihilation_efficiency"


def guarded_class(time_limit_s: float, omega_cdm: float) -> type:
    parent = os.getppid()

    class Class(classy.Class):
        def set(self, parameters: dict[str, Any]) -> None:
            if "omega_cdm" not in parameters:
                sys.exit("The param file must vary or fix omega_cdm or omega_m.")
            # CLASS multiplies the table by the square of the density, which a history does not depend on.
            super().set({**parameters, _CARRIER: parameters[_CARRIER] * (omega_cdm / parameters["omega_cdm"]) ** 2})

        def compute(self, *arguments: Any) -> None:
            if os.getppid() != parent:
                sys.exit("The program that started this chain has ended.")
            signal.setitimer(signal.ITIMER_REAL, time_limit_s)
            try:
                super().compute(*arguments)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)

    return Class


if __name__ == "__main__":
    classy.Class = guarded_class(float(sys.argv[1]), float(sys.argv[2]))
    del sys.argv[:3]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    sys.dont_write_bytecode = True
    runpy.run_path(sys.argv[0], run_name="__main__")
