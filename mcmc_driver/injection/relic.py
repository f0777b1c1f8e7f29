"""The s-wave cross-section with which self-conjugate dark matter freezes out at the observed density."""

import numpy as np

from mcmc_driver.arrays import Array, gauss_legendre

#: log₁₀(T / MeV), g_ρ and g_ρ / g_s of the Standard Model (Borsanyi et al., arXiv:1606.07494).
_LOG10_T_MEV, _G_ENERGY, _G_RATIO = np.transpose(
    [
        (0.00, 10.71, 1.00228), (0.50, 10.74, 1.00029), (1.00, 10.76, 1.00048), (1.25, 11.09, 1.00505),
        (1.60, 13.68, 1.02159), (2.00, 17.61, 1.02324), (2.15, 24.07, 1.05423), (2.20, 29.84, 1.07578),
        (2.40, 47.83, 1.06118), (2.50, 53.04, 1.04690), (3.00, 73.48, 1.01778), (4.00, 83.10, 1.00123),
        (4.30, 85.56, 1.00389), (4.60, 91.97, 1.00887), (5.00, 102.17, 1.00750), (5.45, 104.98, 1.00023),
    ]
)  # fmt: skip
#: Lighter dark matter freezes out below 1 MeV, where that table ends and its last value is held.
LIGHTEST_TABULATED_GEV = 0.02
_PLANCK_GEV = 1.22089e19
_CM3_S_PER_INVERSE_GEV2 = 1.16733e-17
#: Today's entropy density over the critical density for h = 1.
_ENTROPY_PER_GEV = 2.7439e8


def _degrees_of_freedom(temperature_gev: Array) -> tuple[Array, Array]:
    """g_ρ and g_s."""
    log10_t = np.log10(temperature_gev) + 3
    energy = np.interp(log10_t, _LOG10_T_MEV, _G_ENERGY)
    return energy, energy / np.interp(log10_t, _LOG10_T_MEV, _G_RATIO)


def thermal_sigmav_cm3_s(mass_gev: Array, omega_h2: float = 0.12) -> Array:
    """⟨σv⟩ in the approximation of sudden freeze-out, which is good to 10%.

    1 / Y_today = √(π/45) M_Pl ⟨σv⟩ ∫ dT (g_s / √g_ρ) (1 + ⅓ dln g_s / dln T), from 0 to T_f = m / x_f,
    where x_f = ln(0.038 g M_Pl m ⟨σv⟩ / √(g_ρ x_f)) and g = 2.
    """
    x_f = np.full_like(mass_gev, 20.0)
    for _ in range(6):
        temperature, weight = gauss_legendre(400, 0, mass_gev / x_f)
        energy, entropy = _degrees_of_freedom(temperature)
        slope = np.log(_degrees_of_freedom(1.1 * temperature)[1] / _degrees_of_freedom(temperature / 1.1)[1])
        integral = np.sum(entropy / np.sqrt(energy) * (1 + slope / (6 * np.log(1.1))) * weight, axis=-1)
        sigmav = _ENTROPY_PER_GEV * mass_gev / (omega_h2 * np.sqrt(np.pi / 45) * _PLANCK_GEV * integral)
        x_f = np.log(0.076 * _PLANCK_GEV * mass_gev * sigmav / np.sqrt(energy[..., -1] * x_f))
    return sigmav * _CM3_S_PER_INVERSE_GEV2
