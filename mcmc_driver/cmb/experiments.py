"""The data sets that a label can rest on: measured ones by their Cobaya likelihoods, and forecasts by their surveys."""

from dataclasses import dataclass, field, replace
from math import sqrt
from typing import Any


@dataclass(frozen=True)
class Survey:
    """A patch of sky, seen in one or more channels with Gaussian beams (FWHM) and white noise."""

    beam_arcmin: tuple[float, ...]
    noise_t_uk_arcmin: tuple[float, ...]
    noise_p_uk_arcmin: tuple[float, ...]
    f_sky: float
    l_min: int = 2
    l_max: int = 3000


@dataclass(frozen=True)
class DataSet:
    """Cobaya's blocks `likelihood`, `params` and `prior`, and the `surveys` of a forecast."""

    name: str
    likelihood: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    prior: dict[str, Any] = field(default_factory=dict)
    surveys: tuple[Survey, ...] = ()


#: Cobaya's name for SimAll. Wherever it stands, the interpolated table takes its place.
SIMALL = "planck_2018_lowl.EE"
LOW_TEMPERATURE = "lowl_TT"
_PLANCK = ("planck_2018_highl_plik.TTTEEE_lite_native", "planck_2018_lensing.native")
_OLDER_BAO = ("bao.sixdf_2011_bao", "bao.sdss_dr7_mgs", "bao.sdss_dr12_consensus_bao")

# Planck, LiteBIRD, CMB-S4 and their division of the sky follow Brinckmann et al. (arXiv:1808.05955).
_PLANCK_SURVEY = Survey((10.0, 7.1), (68.0, 42.6), (109.0, 80.9), 0.57, l_max=2500)


def _from_the_ground(beam_arcmin: tuple[float, ...], noise: tuple[float, ...]) -> tuple[Survey, ...]:
    """40% of the sky above ℓ = 50, with Planck on the larger scales and on the rest of its sky."""
    ground = Survey(beam_arcmin, noise, tuple(sqrt(2) * depth for depth in noise), 0.4, l_min=51)
    return ground, replace(_PLANCK_SURVEY, l_max=50), replace(_PLANCK_SURVEY, l_min=51, f_sky=0.17)


PRESETS = {
    dataset.name: dataset
    for dataset in (
        DataSet("planck2018", dict.fromkeys((*_PLANCK, *_OLDER_BAO, LOW_TEMPERATURE, SIMALL))),
        DataSet("planck2018_desi", dict.fromkeys((*_PLANCK, "bao.desi_dr2", LOW_TEMPERATURE, SIMALL))),
        DataSet("planck_forecast", surveys=(_PLANCK_SURVEY,)),
        # The large telescope's baseline at 93 and 145 GHz.
        DataSet("simons_observatory", surveys=_from_the_ground((2.2, 1.4), (8.0, 10.0))),
        DataSet("litebird", surveys=(Survey((31.0,), (4.1,), (5.8,), 0.7, l_max=1350),)),
        DataSet("cmb_s4", surveys=_from_the_ground((3.0,), (1.0,))),
        DataSet("cosmic_variance", surveys=(Survey((0.0,), (0.0,), (0.0,), 1.0, l_max=2500),)),
    )
}
PLANCK2018 = PRESETS["planck2018"]
