"""One call of CLASS, as a program of its own, so that a call that hangs can be killed.

It reads ``request.json`` in the current folder and writes ``reply.npz`` there.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any

import classy
import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import Layout
from mcmc_driver.injection.constants import C_CM_S, MPC_CM


def _reply(request: dict[str, Any]) -> dict[str, Array]:
    # The alarm ends this process even if its caller has been killed.
    signal.setitimer(signal.ITIMER_REAL, request["time_limit_s"])
    cosmos = classy.Class()
    cosmos.set(request["parameters"])
    cosmos.compute(["lensing" if request["layout"] else "thermodynamics"])
    thermodynamics, redshifts = cosmos.get_thermodynamics(), np.array(request["one_plus_z"]) - 1
    order = np.argsort(thermodynamics["z"])
    return {
        "x_e": np.interp(redshifts, thermodynamics["z"][order], thermodynamics["x_e"][order]),
        "hubble_s": np.array([cosmos.Hubble(z) for z in redshifts]) * C_CM_S / MPC_CM,
        "helium_mass_fraction": np.array(cosmos.get_current_derived_parameters(["YHe"])["YHe"]),
        "t_cmb_k": np.array(cosmos.T_cmb()),
        "theory": Layout(**request["layout"]).read(cosmos) if request["layout"] else np.empty(0),
    }


if __name__ == "__main__":
    try:
        np.savez("reply.npz", allow_pickle=False, **_reply(json.loads(Path("request.json").read_text())))
    except classy.CosmoError as error:
        sys.exit(" ".join(str(error).split("=>")[-1].split()))
