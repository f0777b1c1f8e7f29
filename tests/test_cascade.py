import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import zeta

from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.injection.cascade import atoms, electrons, photons, radiation, transfer
from mcmc_driver.injection.cascade.ledger import ENERGY_EV, Ledger, spread
from mcmc_driver.injection.deposition import deposition_arrays, steady_efficiency


def column(*values):
    return np.array(values, dtype=float)[:, None]


def node(energy_ev):
    return int(np.argmin(np.abs(np.log(ENERGY_EV / energy_ev))))


@given(st.floats(11, 1e14))
def test_the_grid_keeps_number_and_energy(energy):
    on_grid = spread(np.ones((1, 1)), column(energy))[0]
    assert on_grid.sum() == pytest.approx(energy)
    assert (on_grid / ENERGY_EV).sum() == pytest.approx(1)


def test_photoionisation_at_threshold():
    assert atoms.hydrogenic_photoionisation(column(13.6)).item() / 1e-18 == pytest.approx(6.30, rel=0.003)
    assert atoms.helium_photoionisation(column(24.6)).item() / 1e-18 == pytest.approx(7.4, rel=0.01)


@pytest.mark.parametrize(("atom", "energy", "measured"), [(atoms.HYDROGEN, 55, 0.62), (atoms.HELIUM, 120, 0.37)])
def test_the_peak_of_impact_ionisation(atom, energy, measured):
    secondary = np.linspace(0, (energy - atom.binding_ev) / 2, 2000)
    total = np.trapezoid(atoms.ionisation(atom, np.array(float(energy)), secondary), secondary)
    assert total / 1e-16 == pytest.approx(measured, rel=0.07)


def test_excitation_of_2p_tends_to_bethes_limit():
    """σ = 4πa₀² (R/T) [0.5549 ln(T/R) + 0.2723] (Inokuti 1971)."""
    t = 3000 / atoms.RYDBERG_EV
    bethe = 4 * np.pi * const.BOHR_RADIUS_CM**2 / t * (0.5549 * np.log(t) + 0.2723)
    assert atoms.hydrogen_excitation(column(3000), 2, p_only=True).item() / bethe == pytest.approx(1, rel=0.015)


@pytest.mark.parametrize(("atom", "elastic", "inelastic"), [(atoms.HYDROGEN, 5.31, 6.144), (atoms.HELIUM, 4.79, 5.621)])
def test_pair_production_tends_to_tsais_complete_screening(atom, elastic, inelastic):
    z = atom.electrons
    expected = 28 / 9 * (z**2 * (elastic - 1 / 42) + z * (inelastic - 1 / 42))
    area = atoms.pair_production(atom, column(1e13), neutral=True).item()
    assert area / (const.ALPHA * const.ELECTRON_RADIUS_CM**2) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("k", [0.01, 1, 1000])
def test_compton_outcomes_sum_to_klein_nishina(k):
    log = np.log1p(2 * k)
    total = (1 + k) / k**2 * (2 * (1 + k) / (1 + 2 * k) - log / k) + log / (2 * k) - (1 + 3 * k) / (1 + 2 * k) ** 2
    area = photons.klein_nishina(column(k * const.ELECTRON_EV))[1].sum()
    assert area / const.THOMSON_CM2 == pytest.approx(0.75 * total, rel=1e-6)


@pytest.mark.parametrize("gamma", [1.01, 2, 25])
def test_the_thomson_kernel_has_the_right_mean_gain(gamma):
    gain, chance = radiation.thomson_gain(column((gamma - 1) * const.ELECTRON_EV))
    assert chance.sum() == pytest.approx(1, rel=1e-6)
    assert (gain * chance).sum() - 1 == pytest.approx(4 / 3 * (gamma**2 - 1), rel=1e-5)


def test_inverse_compton_loss_in_the_thomson_and_klein_nishina_limits():
    ledger, cmb_ev = Ledger(), 0.14
    radiation.inverse_compton(ledger, cmb_ev)
    loss = ledger.to_photons.sum(axis=1) + ledger.to_channels.sum(axis=1)
    slow, fast = node(1e8), node(1e14)
    assert loss[slow] == pytest.approx(radiation.thomson_loss_ev_s(ENERGY_EV[slow], cmb_ev), rel=0.005)
    # Blumenthal & Gould (1970), Eq. 2.59.
    scale = np.pi / 6 * (const.ELECTRON_RADIUS_CM * const.ELECTRON_EV * cmb_ev) ** 2 / const.HBAR_C_EV_CM**3
    log = np.log(4 * ENERGY_EV[fast] * cmb_ev / const.ELECTRON_EV**2) - 5 / 6 - 0.5772 - 0.5700
    assert loss[fast] == pytest.approx(scale * const.C_CM_S * log, rel=0.03)


def test_pair_production_on_the_cmb_peaks_as_gould_and_schreder_found():
    """Γ = (α² / π λ_C) (kT / m)³ f(ν), and f peaks at 1.076 near ν = m² / E kT = 0.5."""
    cmb_ev = 0.14
    rows, rate, _ = radiation.breit_wheeler(cmb_ev)
    unit = const.ALPHA**2 / np.pi * const.ELECTRON_EV / const.HBAR_C_EV_CM * (cmb_ev / const.ELECTRON_EV) ** 3
    f = rate.sum(axis=(1, 2)) / const.C_CM_S / unit
    assert f.max() == pytest.approx(1.076, rel=0.01)
    assert const.ELECTRON_EV**2 / (ENERGY_EV[rows[f.argmax()]] * cmb_ev) == pytest.approx(0.5, rel=0.1)


def test_photon_photon_scattering_has_its_low_energy_rate():
    """σ ∝ s³, so Γ follows from the third moment of the CMB and the mean of (1 − cos θ)⁴."""
    ledger, cmb_ev, row = Ledger(), 0.14, node(1e10)
    radiation.photon_splitting(ledger, cmb_ev)
    area = 973 / (10125 * np.pi) * (const.ALPHA * const.ELECTRON_RADIUS_CM) ** 2
    third_moment = 120 * zeta(6) / np.pi**2 * cmb_ev**6 / const.HBAR_C_EV_CM**3
    expected = const.C_CM_S * area * (ENERGY_EV[row] / const.ELECTRON_EV**2) ** 3 * third_moment * 2 / 5
    assert ledger.rate[row] / expected == pytest.approx(1, rel=1e-3)


def test_positronium_gives_two_electron_masses_in_two_and_three_quarters_photons():
    energy = electrons.positronium_photons_ev()
    assert energy.sum() == pytest.approx(2 * const.ELECTRON_EV, rel=1e-5)
    assert (energy / ENERGY_EV).sum() == pytest.approx(2.75, rel=1e-5)


@pytest.mark.parametrize("one_plus_z", [5.0, 600.0, 2500.0])
def test_one_step_conserves_energy(one_plus_z):
    epoch = epoch_at(one_plus_z)
    yields = electrons.cooling_yields(epoch)
    for result, tolerance in zip((yields, *transfer.step_passages(epoch, yields)), (1e-6, 1e-3, 1e-5), strict=True):
        np.testing.assert_allclose(result.channels.sum(axis=1) + result.photons.sum(axis=1), 1, atol=tolerance)


def test_the_shipped_table_conserves_energy():
    deposited, lost = deposition_arrays("transfer", "lost")
    worst = np.abs(deposited.sum(axis=(1, 3), dtype=float) + lost.sum(axis=1) - 1).max()
    print(f"\nenergy is conserved to {worst:.2%}")
    assert worst < 0.005
    assert deposited.min() > -1e-6


def test_nothing_is_deposited_before_it_is_injected():
    (deposited,) = deposition_arrays("transfer")
    assert not np.triu(np.abs(deposited).sum(axis=(0, 1, 4)), 1).any()


def test_the_stored_efficiency_is_the_contraction_of_the_table():
    table, stored, one_plus_z = deposition_arrays("transfer", "annihilation", "one_plus_z")
    np.testing.assert_allclose(steady_efficiency(table, one_plus_z, "annihilation"), stored, rtol=1e-5, atol=1e-12)


def test_the_table_has_todays_physics_at_recombination():
    """A photon of 100 eV is absorbed at once, so one step gives its whole fate."""
    table, one_plus_z, energy_ev = deposition_arrays("transfer", "one_plus_z", "energy_ev")
    epoch = epoch_at(one_plus_z[56])
    _, injected = transfer.step_passages(epoch, electrons.cooling_yields(epoch))
    np.testing.assert_allclose(table[1, :, 56, 56, 12], injected.channels[node(energy_ev[12]), :3], rtol=0.002)


def test_the_table_is_what_the_code_would_build(monkeypatch):
    monkeypatch.setattr(transfer, "STEPS_ONE_PLUS_Z", transfer.STEPS_ONE_PLUS_Z[:5])
    (shipped,) = deposition_arrays("transfer")
    np.testing.assert_allclose(transfer.transfer_table()["transfer"], shipped[:, :, :3, :3], rtol=0.004, atol=1e-6)
