"""What a history does to the ionisation and the temperature of the gas, for many histories at once.

This is a three-level atom, followed as a departure from CLASS's own x_e in ΛCDM:

    dx/dt = −C [α n x² − β (1 − x)] + source,    dT/dt = −2HT + Γ_C (T_γ − T) + source.
"""

from functools import cache

import numpy as np
from scipy.special import exprel

from mcmc_driver.arrays import Array
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch, case_b_cm3_s, epoch_at
from mcmc_driver.injection.history import ONE_PLUS_Z, History

#: The edges and the centres of the steps in 1+z. Above z = 1650 hydrogen is ionised already.
EDGES = np.geomspace(3, 1651, 373)
CENTRES = np.sqrt(EDGES[1:] * EDGES[:-1])
STEP = float(np.log(EDGES[1] / EDGES[0]))

#: HyRec (Lee & Ali-Haïmoud 2020) drops the higher levels below this temperature of the CMB.
_COLDEST_EV = 0.004
_DEPTH_AT_LIMIT = 0.008


@cache
def epochs() -> Epoch:
    """ΛCDM at `CENTRES`."""
    return epoch_at(CENTRES)


def step_sources(history: History) -> Array:
    """[..., term, step]: the x_e and the kelvins that are injected in each step."""
    return history.means(EDGES) * np.diff(EDGES)


def _higher_levels(one_plus_z: float | Array, warmth: float | Array) -> Array:
    """The factor on α_B at ln(T_g / T_γ) = `warmth`. It follows HyRec's effective rates to 0.2%."""
    log_z = np.log(one_plus_z / 100)
    slope = -0.0661 - 0.00755 * log_z - 4.8e-6 * one_plus_z
    return np.exp(0.0876 + 0.0155 * log_z + 6.1e-6 * one_plus_z + warmth * (slope + 0.0146 * warmth))


def _recombination_cm3_s(one_plus_z: float, cmb_k: float, gas_k: Array) -> Array:
    """α as HyRec has it. Beyond T_g = 10 T_γ it extends its table as a cubic in T_γ / T_g, and so does this."""
    if cmb_k * const.BOLTZMANN_EV_K < _COLDEST_EV:
        return case_b_cm3_s(gas_k)
    beyond = np.minimum(10 * cmb_k / gas_k - 1, 0)
    warmth = np.minimum(np.log(gas_k / cmb_k), np.log(10)) - beyond * (0.993 + beyond * (0.143 * beyond - 0.435))
    return case_b_cm3_s(cmb_k * np.exp(warmth)) * _higher_levels(one_plus_z, warmth)


def evolve(sources: Array) -> tuple[Array, Array]:
    """The change in x_e, and T_g in K, [history, step] that the `step_sources` [history, term, step] cause."""
    gas = epochs()
    per_step = STEP / gas.hubble_s
    cmb_k = gas.cmb_ev / const.BOLTZMANN_EV_K
    protons = 1 - gas.neutral_hydrogen_cm3 / gas.hydrogen_cm3
    recombining, levels = gas.hydrogen_cm3 * per_step, _higher_levels(CENTRES, 0)
    ionising = levels * per_step * case_b_cm3_s(cmb_k) * gas.thermal_cm3(const.HYDROGEN_IONISATION_EV)
    escape_s, from_excited_s = gas.lyman_escape_s * (1 - protons), levels * gas.excited_ionisation_s
    radiation_ev_cm3 = np.pi**2 / 15 * gas.cmb_ev**4 / const.HBAR_C_EV_CM**3
    compton = 8 / 3 * const.THOMSON_CM2 * const.C_CM_S * radiation_ev_cm3 / const.ELECTRON_EV * per_step

    # The last column is ΛCDM, whose rate is taken from the others'.
    ionisation, heat = np.pad(sources.transpose(1, 2, 0), [(0, 0), (0, 0), (0, 1)])
    extra = np.zeros((EDGES.size, len(sources) + 1))
    kelvin = np.full_like(extra, cmb_k[-1])
    # Exponential steps, which stay stable where the gas is in equilibrium.
    for i in range(CENTRES.size - 1, -1, -1):
        x, x_e = protons[i] + extra[i + 1], gas.x_e[i] + extra[i + 1]
        particles = 1 + gas.helium_per_hydrogen + x_e
        coupling = compton[i] * x_e / particles
        warming = heat[i] * particles[-1] / particles + coupling * cmb_k[i]
        cooling = 2 * STEP + coupling
        kelvin[i] = kelvin[i + 1] + exprel(-cooling) * (warming - cooling * kelvin[i + 1])

        neutral = np.maximum(1 - x, 1e-3 * (1 - protons[i]))
        down_s = const.TWO_PHOTON_RATE_S + escape_s[i] / neutral
        peebles = down_s / (down_s + from_excited_s[i])
        gas_k = (kelvin[i] + kelvin[i + 1]) / 2
        capture = recombining[i] * _recombination_cm3_s(CENTRES[i], cmb_k[i], gas_k)
        loss = peebles * (capture * x * x_e - ionising[i] * neutral)
        damping = peebles * (capture * (x + x_e) + ionising[i])
        change = exprel(-damping) * (ionisation[i] - loss + loss[-1])
        extra[i] = np.minimum(extra[i + 1] + change, 1 - protons[i])
    return (extra[1:, :-1] + extra[:-1, :-1]).T / 2, (kelvin[1:, :-1] + kelvin[:-1, :-1]).T / 2


def depth_per_step() -> Array:
    """The Thomson optical depth of each step at x_e = 1."""
    gas = epochs()
    return gas.hydrogen_cm3 * const.THOMSON_CM2 * const.C_CM_S / gas.hubble_s * STEP


def _visible_depth() -> Array:
    """`depth_per_step` before reionisation, as far as it is not hidden behind the last scattering."""
    per_step = depth_per_step()
    return per_step * np.exp(-np.cumsum(per_step * epochs().x_e)) * (CENTRES > 9)


@cache
def sensitivity() -> Array:
    """[term, z]: weights on a weak history at `ONE_PLUS_Z` whose sum is the inverse of its `rough_limit`."""
    nudge = np.array([1e-8, 1e-4])
    sources = np.eye(2 * CENTRES.size).reshape(-1, 2, CENTRES.size) * nudge[:, None]
    per_source = (evolve(sources)[0] @ _visible_depth()).reshape(2, -1) / nudge[:, None] / _DEPTH_AT_LIMIT
    per_node = [np.interp(np.log(ONE_PLUS_Z), np.log(CENTRES), term, right=0) for term in per_source]
    return np.maximum(per_node, 0) * ONE_PLUS_Z * np.log(ONE_PLUS_Z[1] / ONE_PLUS_Z[0])


def rough_limit(sources: Array) -> Array:
    """The factor on each of `sources` that adds `_DEPTH_AT_LIMIT` in front of the last scattering.

    It is Planck's limit to a factor of a few, as a start for searches. It is infinite if the CMB sees nothing.
    """
    total = sources[:, 0].sum(axis=-1) + sources[:, 1].sum(axis=-1) / 1e5
    factor = 1e-4 / np.where(total > 0, total, 1)
    for _ in range(4):
        depth = evolve(sources * factor[:, None, None])[0] @ _visible_depth()
        factor = factor * _DEPTH_AT_LIMIT / np.maximum(depth, 1e-12)
    return np.where(depth > 1e-12, factor, np.inf)
