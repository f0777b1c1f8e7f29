import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcmc_driver.arrays import cubic_stencil
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.injection.deposition import deposition_arrays, source_weights
from mcmc_driver.injection.models import annihilation_history
from mcmc_driver.injection.relic import thermal_sigmav_cm3_s
from mcmc_driver.injection.spectra.table import spectrum

masses = st.floats(np.log(200), np.log(9e4)).map(np.exp)


@given(st.floats(1, 7.99))
def test_the_cubic_stencil_is_exact_for_a_parabola(position):
    nodes, weights = cubic_stencil(np.array(position), 10)
    assert (nodes - 3.0) ** 2 @ weights == pytest.approx((position - 3) ** 2, abs=1e-9)


@given(masses, st.floats(0, 1), st.floats(0.01, 100))
def test_a_history_is_linear_in_the_ratios_and_the_cross_section(mass, ratio, factor):
    mixed = annihilation_history({"ee": ratio, "tt": 1 - ratio}, mass, factor * 1e-26)
    ee, tt = (annihilation_history(channel, mass, 1e-26) for channel in ("ee", "tt"))
    np.testing.assert_allclose(mixed.dxe_dz, factor * (ratio * ee.dxe_dz + (1 - ratio) * tt.dxe_dz), rtol=1e-9)
    assert mixed.dxe_dz.min() > 0
    assert mixed.dtg_dz_k.min() > 0


@given(masses)
def test_folding_a_spectrum_keeps_its_energy(mass):
    mass = np.array([mass])
    assert source_weights(spectrum({"WW": 1}, mass), mass).sum() == pytest.approx(spectrum({"WW": 1}, mass).sum())


def test_a_photon_line_by_hand():
    """In SI units, from the table's f_c at a node where Lyα no longer ionises."""
    efficiency, one_plus_z, energy_ev = deposition_arrays("annihilation", "one_plus_z", "energy_ev")
    ionisation, _, heat = efficiency[1, :, 48, 80]
    scale, mass_gev, sigmav = one_plus_z[48], energy_ev[80] / 1e9, 1e-30
    critical_kg_m3, h = 1.87834e-26, 0.6765
    power = (0.1193 * critical_kg_m3 * scale**3 * 8.98755e16) ** 2 * sigmav * 1e-6 / (mass_gev * 1.60218e-10)
    hydrogen = 0.7546 * 0.02241 * critical_kg_m3 / 1.6735e-27 * scale**3
    hubble = h * 3.24078e-18 * np.sqrt(0.3097 * scale**3 + 9.14e-5 * scale**4)
    per_atom = power / (hydrogen * hubble * scale)

    history = annihilation_history("gammagamma", mass_gev, sigmav)
    at = np.argmin(np.abs(history.z + 1 - scale))
    assert history.z[at] + 1 == pytest.approx(scale)
    assert history.dxe_dz[at] == pytest.approx(ionisation * per_atom / 2.17871e-18, rel=0.005)
    assert history.dtg_dz_k[at] == pytest.approx(heat * per_atom / (1.5 * 1.38065e-23 * 1.082), rel=0.005)


def test_histories_broadcast_and_mark_closed_masses():
    history = annihilation_history("WW", np.array([[50.0], [100.0]]), [1e-26, 2e-26, 3e-26])
    assert history.dxe_dz.shape == (2, 3, history.z.size)
    assert np.isnan(history.dxe_dz[0]).all()
    np.testing.assert_allclose(history.dtg_dz_k[1, 2], annihilation_history("WW", 100, 3e-26).dtg_dz_k)


def test_the_peebles_factor_turns_over_just_after_recombination():
    early, middle, late = epoch_at(np.array([1200, 870, 500.0])).peebles_c
    assert early < 0.02
    assert 0.35 < middle < 0.65
    assert late > 0.999


def test_the_thermal_cross_section_is_that_of_steigman_dasgupta_and_beacom():
    """arXiv:1204.3622, for Ωh² = 0.11: 5.2e-26 cm³/s near 0.3 GeV, and 2.2e-26 above 10 GeV."""
    sigmav = thermal_sigmav_cm3_s(np.array([0.3, 100, 1000]), 0.11)
    np.testing.assert_allclose(sigmav, [5.2e-26, 2.2e-26, 2.2e-26], rtol=0.08)
