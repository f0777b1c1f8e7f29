"""Asking CLASS for the spectra of a cosmology with a history of energy injection."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import COSMOLOGY, Layout
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.injection.history import ONE_PLUS_Z, History, power_per_term
from mcmc_driver.storage import atomic

#: Planck's baseline: one neutrino of 0.06 eV, and N_eff = 3.046.
MODEL = {"N_ur": 2.0328, "N_ncdm": 1, "m_ncdm": 0.06, "recombination": "HyRec"}
PRECISION = {
    # With the default, 1.12, rounding flips the multipole grid and χ² jumps by 0.1.
    "l_logstep": 1.1207,
    "l_linstep": 25,
    # With the defaults, CLASS can step over the onset of reionisation in gas that is partly ionised already, and
    # err by 4 in χ². These two widen the smoothing that makes it slow down in time.
    "reionization_sampling": 0.1,
    "thermo_rate_smoothing_radius": 150,
    # The default steps scatter χ² by 0.03 from one history to the next.
    "perturbations_sampling_stepsize": 0.05,
    # The default cuts off the tail of the visibility, which injection lifts. That moves χ² by up to 0.1.
    "neglect_CMB_sources_below_visibility": 2e-4,
}
TIME_LIMIT_S = 300.0

#: CLASS takes a history as a table of multiples of an annihilation rate, the carrier (m³/s/J). Above
#: z = 2000 it deposits the bare carrier, and may then hang, so ours is a million times below Planck's limit.
_CARRIER = 2e-30
_READING = {"DM_annihilation_efficiency": _CARRIER, "chi_type": "from_z_file", "chi_file": "/chi.dat"}
_TABLE_ONE_PLUS_Z = np.geomspace(1, 2100, 1500)
#: CLASS's masses of hydrogen, and of helium over hydrogen.
_HYDROGEN_EV, _HELIUM_OVER_HYDROGEN = 938.783e6, 3.9715


@dataclass(frozen=True)
class Call:
    """One call of CLASS: its cosmological parameters, its theory vector, and x_e at `ONE_PLUS_Z`."""

    cosmology: Array
    theory: Array
    x_e: Array


@dataclass(frozen=True)
class Boltzmann:
    """CLASS, set up to give the theory vector of `layout`."""

    layout: Layout
    precision: Mapping[str, Any] = field(default_factory=PRECISION.copy)
    time_limit_s: float = TIME_LIMIT_S
    progress: bool = False

    def __call__(self, cosmology: Array, history: History | None) -> Call:
        if self.progress:
            point = ", ".join(f"{name} {value:.5g}" for name, value in zip(COSMOLOGY, cosmology, strict=True))
            print(f"Running CLASS at {point}", file=sys.stderr)
        parameters = {**_model(cosmology), **spectra_settings(self.layout.l_max), **self.precision}
        reply = _run(parameters, history, self.layout, ONE_PLUS_Z, self.time_limit_s)
        if not np.isfinite(reply["theory"]).all():
            raise ComputationError("CLASS gave spectra that are not finite.")
        return Call(cosmology, reply["theory"], reply["x_e"])


def spectra_settings(l_max: int) -> dict[str, Any]:
    """What makes CLASS give lensed spectra. Lensing at Planck's multipoles needs those beyond, whatever `l_max` is."""
    return {"output": "tCl,pCl,lCl", "lensing": "yes", "non_linear": "halofit", "l_max_scalars": max(l_max, 3000)}


def background_table(cosmology: Array, history: History | None = None) -> dict[str, Array]:
    """The arrays of ``background.npz``: the expansion and the ionisation, without reionisation."""
    one_plus_z = np.geomspace(1, 1e4, 2001)
    parameters = {**_model(cosmology), "reio_parametrization": "reio_none"}
    del parameters["z_reio"]
    reply = _run(parameters, history, None, one_plus_z, 60)
    helium = reply["helium_mass_fraction"]
    return {
        "one_plus_z": one_plus_z,
        **{name: reply[name] for name in ("x_e", "hubble_s", "t_cmb_k")},
        "hydrogen_cm3": (1 - helium) * parameters["omega_b"] * const.CRITICAL_DENSITY_EV_CM3 / _HYDROGEN_EV,
        "helium_per_hydrogen": helium / (1 - helium) / _HELIUM_OVER_HYDROGEN,
        "omega_cdm": np.array(parameters["omega_cdm"]),
    }


def deposition_table(history: History, omega_cdm: float) -> Array:
    """The rows of CLASS's χ file: z, heat, Lyα, H ionisation, He ionisation and continuum.

    The deposited power is that of the reference cosmology, whatever `omega_cdm` is. A row is the mean over its step,
    so a narrower spike keeps its energy.
    """
    epoch = epoch_at(_TABLE_ONE_PLUS_Z)
    density_ev_cm3 = const.CRITICAL_DENSITY_EV_CM3 * omega_cdm * _TABLE_ONE_PLUS_Z**3
    carrier_ev_cm3_s = density_ev_cm3**2 * _CARRIER * 1e6 * const.JOULE_PER_EV
    half_step = np.sqrt(_TABLE_ONE_PLUS_Z[1] / _TABLE_ONE_PLUS_Z[0])
    terms = history.means(np.append(_TABLE_ONE_PLUS_Z / half_step, _TABLE_ONE_PLUS_Z[-1] * half_step))
    ionisation, heat = terms * power_per_term(epoch) / carrier_ev_cm3_s
    none = np.zeros_like(heat)
    return np.column_stack([_TABLE_ONE_PLUS_Z - 1, heat, none, ionisation, none, none])


def stage_injection(folder: Path, history: History | None, omega_cdm: float) -> dict[str, Any]:
    """Write `history` into the empty `folder`, and return the settings with which a CLASS started there reads it."""
    if history is None:
        return {}
    # CLASS looks for the table of deposition, and for its own data, under one `base_path`.
    spec = find_spec("classy")
    assert spec and spec.origin
    (folder / "external").symlink_to(Path(spec.origin).with_name("external"))
    _write_table(folder / "chi.dat", history, omega_cdm)
    return {"base_path": "./", **_READING}


def _write_table(path: Path, history: History, omega_cdm: float) -> None:
    table = deposition_table(history, omega_cdm)
    np.savetxt(path, table, header=str(len(table)), comments="")


def export_history(folder: Path, history: History) -> None:
    """Write ``chi.dat`` and ``injection.ini``, with which a user's own CLASS deposits `history`."""
    omega_cdm = round(float(epoch_at(1.0).dark_matter_ev_cm3) / const.CRITICAL_DENSITY_EV_CM3, 5)
    notes = (
        "# Copy chi.dat into CLASS's base_path (its own folder by default), and add these lines to your input.\n"
        f"# They hold for omega_cdm = {omega_cdm}. For another, multiply DM_annihilation_efficiency by\n"
        f"# ({omega_cdm} / omega_cdm)^2. It is only the table's unit, and no cross-section.\n"
    )
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(folder / "chi.dat") as scratch:
        _write_table(scratch, history, omega_cdm)
    with atomic(folder / "injection.ini") as scratch:
        scratch.write_text(notes + "".join(f"{key} = {value}\n" for key, value in (_READING | PRECISION).items()))


def run_guarded(name: str, command: list[str], folder: Path, limit_s: float, calls: int = 1) -> str:
    """The output of a program that sets itself an alarm of `limit_s` for each of its `calls` of CLASS."""
    hung = ComputationError(f"CLASS did not return within {limit_s:g} s and was stopped.")
    # A process that is frozen hears no alarm. Python waits for at most 24 days.
    patience_s = min((calls + 1) * limit_s + 30, 2e6)
    try:
        done = subprocess.run(command, cwd=folder, timeout=patience_s, capture_output=True, text=True, errors="replace")
    except subprocess.TimeoutExpired:
        raise hung from None
    if done.returncode == -signal.SIGALRM:
        raise hung
    if done.returncode:
        reason = " ".join(done.stderr.split())[-400:] if done.returncode > 0 else ""
        raise ComputationError(f"{name} failed: {reason or f'it ended with status {done.returncode}'}")
    return done.stdout


def _model(cosmology: Array) -> dict[str, Any]:
    return {**MODEL, **dict(zip(COSMOLOGY, cosmology.tolist(), strict=True))}


def _run(
    parameters: dict[str, Any], history: History | None, layout: Layout | None, one_plus_z: Array, limit_s: float
) -> dict[str, Array]:
    with tempfile.TemporaryDirectory(prefix="dmlimits-") as name:
        folder = Path(name)
        request = {
            "parameters": parameters | stage_injection(folder, history, parameters["omega_cdm"]),
            "time_limit_s": limit_s,
            "layout": asdict(layout) if layout else None,
            "one_plus_z": one_plus_z.tolist(),
        }
        (folder / "request.json").write_text(json.dumps(request))
        run_guarded("CLASS", [sys.executable, "-m", "mcmc_driver.cmb.class_process"], folder, limit_s)
        with np.load(folder / "reply.npz") as reply:
            return dict(reply)
