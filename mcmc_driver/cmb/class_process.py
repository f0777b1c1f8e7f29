"""One call of CLASS, as a program of its own, so that a call that hangs can be killed.

It reads ``request.json`` in the current folder and writes ``reply.npz`` there.
"""

import json
import sys
from pathlib import Path
from typing import Any

import classy
import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import SPECTRA, Theory, spectrum_factor
from mcmc_driver.injection.constants import C_CM_S, MPC_CM


def _theory(cosmos: Any, l_max: int, redshifts: list[float]) -> Theory:
    lensed = cosmos.lensed_cl(l_max)
    microkelvin = 1e6 * cosmos.T_cmb()
    return Theory(
        {n: lensed[n] * spectrum_factor(n, l_max) * (1 if n == "pp" else microkelvin**2) for n in SPECTRA},
        np.array([cosmos.angular_distance(z) for z in redshifts]),
        np.array([cosmos.Hubble(z) for z in redshifts]) * C_CM_S / 1e5,
        cosmos.rs_drag(),
    )


def _reply(request: dict[str, Any]) -> dict[str, Array]:
    # CLASS looks for the table of deposition, and for its own data, under one `base_path`.
    Path("external").symlink_to(Path(classy.__file__).with_name("external"))
    cosmos = classy.Class()
    cosmos.set({**request["parameters"], "base_path": "./"})
    cosmos.compute(["lensing" if request["layout"] else "thermodynamics"])
    thermodynamics, redshifts = cosmos.get_thermodynamics(), np.array(request["one_plus_z"]) - 1
    order = np.argsort(thermodynamics["z"])
    return {
        "x_e": np.interp(redshifts, thermodynamics["z"][order], thermodynamics["x_e"][order]),
        "hubble_s": np.array([cosmos.Hubble(z) for z in redshifts]) * C_CM_S / MPC_CM,
        "helium_mass_fraction": np.array(cosmos.get_current_derived_parameters(["YHe"])["YHe"]),
        "t_cmb_k": np.array(cosmos.T_cmb()),
        "theory": _theory(cosmos, **request["layout"]).vector() if request["layout"] else np.empty(0),
    }


if __name__ == "__main__":
    try:
        np.savez("reply.npz", allow_pickle=False, **_reply(json.loads(Path("request.json").read_text())))
    except classy.CosmoError as error:
        sys.exit(" ".join(str(error).split("=>")[-1].split()))
