"""Following the cascade through redshift, to make the transfer table."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm
from tqdm import tqdm

from mcmc_driver.arrays import Array
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch, epoch_at
from mcmc_driver.injection.cascade import photons
from mcmc_driver.injection.cascade.electrons import Yields, cooling_yields, positronium_photons_ev
from mcmc_driver.injection.cascade.ledger import ENERGY_EV, FIRST_IONISING, NODES_PER_DECADE, STEP
from mcmc_driver.injection.deposition import CHANNELS, DEPOSITED, STEADY, steady_efficiency
from mcmc_driver.injection.history import ONE_PLUS_Z
from mcmc_driver.injection.spectra import grid

#: Injection starts well above the histories, so that they hold all that is deposited late.
STEPS_ONE_PLUS_Z = ONE_PLUS_Z[0] * np.exp(STEP * np.arange(157))
#: The table keeps the energy nodes that match the spectra's, and every second redshift.
_ENERGY_STRIDE = NODES_PER_DECADE // grid.NODES_PER_DECADE
#: A photon that would be gone this many times over in one step is slowed to that, to keep `expm` exact.
_STIFFEST = 1e5
_TINY = 1e-8


@dataclass(frozen=True)
class Passage:
    """The shares of a photon's energy [node] that, by the end of a step, are in photons and in channels."""

    photons: Array
    channels: Array


def step_passages(epoch: Epoch, yields: Yields) -> tuple[Passage, Passage]:
    """The passage of one step: for photons that enter it, and for photons injected evenly during it."""
    ledger, live = photons.interactions(epoch), slice(FIRST_IONISING, None)
    per_step = STEP / epoch.hubble_s / ENERGY_EV[:, None]
    flow = per_step * (ledger.to_photons + ledger.to_electrons @ yields.photons - np.diag(ledger.rate * ENERGY_EV))
    sinks = per_step * (ledger.to_channels + ledger.to_electrons @ yields.channels)
    slowing = 1 / np.maximum(1, -np.diag(flow) / _STIFFEST)[live, None]
    flow, sinks = flow[live, live] * slowing, sinks[live] * slowing

    # For d(state)/dt = state @ flow over 0 < t < 1: the state at the end, and its first two integrals.
    identity = np.eye(len(flow))
    entering = expm(flow)
    injected = np.linalg.solve(flow, entering - identity)
    injected_sinks = np.linalg.solve(flow, (injected - identity) @ sinks)
    return _on_all_nodes(entering, injected @ sinks), _on_all_nodes(injected, injected_sinks)


def _on_all_nodes(photon_shares: Array, channel_shares: Array) -> Passage:
    """Add the nodes below the ionisation threshold, which are Lyα at once."""
    lyman_alpha = np.tile(np.array(CHANNELS) == "lya", (FIRST_IONISING, 1))
    return Passage(np.pad(photon_shares, (FIRST_IONISING, 0)), np.vstack([lyman_alpha, channel_shares]))


def _fate(passage: Passage, step: int, later: Array) -> Array:
    """Where photons' energy ends [node, step, channel], given the fate of those that enter the next step."""
    redshifted = np.exp(-STEP) * np.concatenate([np.zeros_like(later[:1]), later[:-1]])
    redshifted[:, step, CHANNELS.index("redshift")] += -np.expm1(-STEP)
    fate = np.tensordot(passage.photons, redshifted, 1)
    fate[:, step] += passage.channels
    return fate


def _pair_fate(yields: Yields, step: int, photon_fate: Array) -> Array:
    """The same for an electron and a positron with the kinetic energy of each node."""
    kinetic = np.tensordot(yields.photons, photon_fate, 1)
    kinetic[:, step] += yields.channels
    rest = np.tensordot(positronium_photons_ev(), photon_fate, 1) / 2
    energy = ENERGY_EV[:, None, None]
    return (energy * kinetic + rest) / (energy + const.ELECTRON_EV)


def _every_second_step(fate: Array) -> Array:
    """Share each odd step between its neighbours, which keeps the energy and the mean redshift."""
    coarse, half = fate[:, ::2].copy(), fate[:, 1::2] / 2
    coarse[:, 1:] += half
    coarse[:, :-1] += half
    return coarse


def transfer_table() -> dict[str, Array]:
    """Run the cascade, and return the arrays of ``deposition.npz``.

    The fate of a photon follows from the fates of its products one step later, so the steps run
    from the lowest redshift up, and each is solved once for all energies.
    """
    later = np.zeros((ENERGY_EV.size, STEPS_ONE_PLUS_Z.size, len(CHANNELS)))
    later[:, 0, CHANNELS.index("escape")] = 1
    by_injection = []
    for step, one_plus_z in enumerate(tqdm(STEPS_ONE_PLUS_Z)):
        epoch = epoch_at(one_plus_z)
        yields = cooling_yields(epoch)
        entering, injected = step_passages(epoch, yields)
        if step % 2 == 0:
            photon = _fate(injected, step, later)
            fates = _pair_fate(yields, step, photon), photon
            by_injection.append([_every_second_step(fate[::_ENERGY_STRIDE]) for fate in fates])
        later = _fate(entering, step, later)
    shares: Array = np.array(by_injection).transpose(1, 4, 0, 3, 2)
    table = _rounded(shares[:, : len(DEPOSITED)])
    one_plus_z = STEPS_ONE_PLUS_Z[::2]
    return {
        "transfer": table,
        "lost": _rounded(shares[:, len(DEPOSITED) :].sum(axis=3)),
        **{process: steady_efficiency(table, one_plus_z, process).astype(np.float32) for process in STEADY},
        "one_plus_z": one_plus_z,
        "energy_ev": ENERGY_EV[::_ENERGY_STRIDE],
    }


def _rounded(shares: Array) -> Array:
    """Keep ten bits, and nothing below 1e-8, so that the file stays small."""
    mantissa, exponent = np.frexp(np.where(np.abs(shares) < _TINY, 0, shares))
    return np.ldexp(np.round(mantissa * 1024) / 1024, exponent).astype(np.float32)
