"""What a user gives to run MontePython."""

import re
from dataclasses import dataclass
from pathlib import Path

from mcmc_driver.errors import InputError


@dataclass(frozen=True)
class Setup:
    """The `checkout`, the text of the user's own files if there are any, and the steps at each temperature."""

    checkout: Path
    param: str = ""
    conf: str = ""
    covmat: str = ""
    steps: int = 100

    def __post_init__(self) -> None:
        if not self.program.is_file():
            raise InputError(f"{self.checkout} is not a MontePython checkout: it has no montepython/MontePython.py.")
        if clash := re.search(
            r"^[^#\n]*['\"](DM_(?:annihilation|decay)\w*|chi_type|chi_file|base_path)['\"]", self.param, re.M
        ):
            raise InputError(f"The param file sets {clash[1]}. Take that line out: dmlimits adds the injection.")

    @property
    def program(self) -> Path:
        return self.checkout / "montepython" / "MontePython.py"
