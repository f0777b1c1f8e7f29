"""The emulator as a likelihood of Cobaya's, for global fits."""

import re
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood
from cobaya.log import LoggedError

from emulator.cmb.limits import log_likelihood
from mcmc_driver.injection.channels import ALIASES, LIGHTEST_PRODUCT_GEV, checked_ratios

#: Names of likelihoods that may not declare their type.
_OVERLAPPING = re.compile(r"planck|camspec|hillipop|lollipop|\bbao\b|bao[._]|desi\b|desi_", re.IGNORECASE)
_PARAMETERS = ("mass", "sigmav", "lifetime", "fraction", "mediator")


class EnergyInjection(Likelihood):
    """ln L = −δχ²/2 of a particle, with the cosmological parameters profiled out.

    It takes the parameters ``dm_mass``, ``dm_sigmav`` or ``dm_lifetime``, and optionally ``dm_fraction``,
    ``dm_mediator`` and ``br_CHANNEL``, in the units of `emulator.limit`. A channel that kinematics close has
    no likelihood, and one that is open but has no spectra is an error.
    """

    type = ("CMB", "BAO")
    #: Otherwise Cobaya would take a model outside the emulator's domain for an excluded one.
    stop_at_error = True
    #: Fixed ratios, if there is no ``br_`` parameter.
    branching: Any = None
    dirac: bool = False
    model: str | None = None

    def get_can_support_params(self) -> list[str]:
        channels = [name for channel, aliases in ALIASES.items() for name in (channel, *aliases)]
        return [*(f"dm_{name}" for name in _PARAMETERS), *(f"br_{name}" for name in channels)]

    def initialize_with_params(self) -> None:
        if any(name.startswith("br_") for name in self.input_params) == (self.branching is not None):
            raise LoggedError(self.log, "Give either the option branching or parameters such as br_bb.")

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        for name, other in provider.model.likelihood.items():
            kinds = {kind.upper() for kind in other.type_list}
            if other is not self and (kinds & set(self.type) or _OVERLAPPING.search(name)):
                raise LoggedError(self.log, f"dmlimits holds the CMB and BAO data already, so take {name} out.")

    def logp(self, **values: Any) -> float:
        ratios = checked_ratios(self.branching or {n[3:]: x for n, x in values.items() if n.startswith("br_")})
        physics = {name: values[f"dm_{name}"] for name in _PARAMETERS if f"dm_{name}" in values}
        energy = physics.get("mass", np.nan) / (2 if "lifetime" in physics else 1)
        each = physics["mediator"] / 2 if "mediator" in physics else energy
        if energy < physics.get("mediator", 0) or any(each < LIGHTEST_PRODUCT_GEV[name] for name in ratios):
            return -np.inf
        return float(log_likelihood(ratios, **physics, dirac=self.dirac, model=self.model))
