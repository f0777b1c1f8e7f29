"""How far CLASS's precision settings, and the engine's short cuts, move a limit. Needs the `scan` extra."""

from mcmc_driver.cmb.boltzmann import PRECISION
from mcmc_driver.injection.families import PAPER_MIXTURE
from mcmc_driver.injection.models import annihilation_history
from mcmc_driver.profiling.exact import Profiler

HIGH_PRECISION = {
    **PRECISION,
    "l_logstep": 1.0407,
    "l_linstep": 10,
    "perturbations_sampling_stepsize": 0.02,
    "tol_perturbations_integration": 1e-6,
    "tol_thermo_integration": 1e-7,
    "k_step_sub": 0.025,
    "k_step_super": 0.001,
    "k_per_decade_for_bao": 140,
    "q_linstep": 0.25,
    "l_max_g": 25,
    "l_max_pol_g": 25,
    "l_max_ur": 35,
    "radiation_streaming_trigger_tau_over_tau_k": 120,
    "accurate_lensing": 1,
    "delta_l_max": 1200,
    "P_k_max_1/Mpc": 10,
    "output": "tCl,pCl,lCl,mPk",
}

if __name__ == "__main__":
    history = annihilation_history(PAPER_MIXTURE, 100, 1e-25)  # near the limit
    usual = Profiler()
    label, stronger = (usual.label(history.scaled(factor)).delta_chi2 for factor in (1, 1.2))
    precise = Profiler(HIGH_PRECISION, progress=True).label(history).delta_chi2
    shift = 0.2 * (label - precise) / (stronger - label)
    print(f"δχ² is {label:.3f}, or {precise:.3f} at high precision, which moves the limit by {shift:+.1%}", flush=True)

    history = history.scaled(20)
    fit = usual.engine.fit(history, *usual.start(history))
    change = usual.engine.fit(history, fit.point).chi2 - fit.chi2
    print(f"At 20 times that, δχ² is {fit.chi2 - usual.lcdm_fit.chi2:.2f}; new derivatives change it by {change:+.2f}")
