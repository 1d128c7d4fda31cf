"""TORAX (Citrin and others, 2024) in a circular plasma of ITER's size, stepped for many shots at once.

Transport is constant and fusion is off. With stiff transport and fusion, the heating would hardly move the profiles.
"""

import logging
import os
from functools import cache
from typing import Any

import numpy as np

from studyline.errors import InputError, missing_extra
from studyline.sources.shots import Values
from studyline.studies.tokamak.data.simulator import Advance, Simulator

_CELLS, _STEP, _DIFFUSIVITY, _TOGETHER = 25, 0.1, 1.5, 16
_UNITS = {"sources.generic_heat.P_total": 1e6, "sources.ecrh.P_total": 1e6, "sources.gas_puff.S_total": 1e21}
_CONFIG = {
    "profile_conditions": {
        "Ip": 10e6,
        "T_e": {0: {0: 4.0, 1: 0.5}},
        "T_i": {0: {0: 4.0, 1: 0.5}},
        "n_e": {0: {0: 0.6e20, 1: 0.3e20}},
        "T_e_right_bc": 0.5,
        "T_i_right_bc": 0.5,
        "n_e_right_bc": 0.3e20,
        "normalize_n_e_to_nbar": False,
        "initial_psi_mode": "j",
    },
    "plasma_composition": {},
    "numerics": {
        "t_final": 1e4,
        "fixed_dt": _STEP,
        "adaptive_dt": False,
        "evolve_density": True,
        "evolve_current": True,
    },
    "geometry": {"geometry_type": "circular", "n_rho": _CELLS},
    "sources": {
        "generic_current": {},
        "generic_particle": {"S_total": 2e21},
        "gas_puff": {"puff_decay_length": 0.3},
        "generic_heat": {"gaussian_location": 0.0, "gaussian_width": 0.25},
        "ecrh": {"gaussian_location": 0.55, "gaussian_width": 0.1},
        "ei_exchange": {},
        "ohmic": {},
    },
    "pedestal": {},
    "transport": {"model_name": "constant", "V_e": -0.2},
    "solver": {"solver_type": "linear"},
    "time_step_calculator": {"calculator_type": "fixed"},
}


@cache
def _compiled() -> tuple[Any, Any]:
    """A step of `_TOGETHER` shots, and their first state. Batches of one size compile once."""
    os.environ.setdefault("JAX_PLATFORMS", "cpu")  # JAX would take most of a GPU's memory from torch
    logging.getLogger("absl").setLevel(logging.ERROR)
    try:
        import jax
        import torax
        from torax import experimental
    except ModuleNotFoundError as error:
        raise InputError(f"shots.simulator: {missing_extra(error.name, 'plasma')}") from None

    step = experimental.make_step_fn(torax.ToraxConfig.from_dict(_CONFIG))
    first, outputs = experimental.get_initial_state_and_post_processed_outputs(step)

    def advanced(state: Any, delivered: Any, transport: Any) -> Any:
        changes = {
            key: experimental.TimeVaryingScalarUpdate(value=unit * value[None])
            for (key, unit), value in zip(_UNITS.items(), delivered, strict=True)
        }
        level = experimental.TimeVaryingArrayUpdate(_DIFFUSIVITY * transport[None, None], jax.numpy.zeros(1))
        changes |= dict.fromkeys(("transport_model.chi_e", "transport_model.chi_i"), level)
        provider = step.runtime_params_provider.update_provider_from_mapping(changes)
        return step(state, outputs, runtime_params_overrides=provider)[0]

    copies = jax.tree.map(lambda leaf: jax.numpy.broadcast_to(leaf, (_TOGETHER, *np.shape(leaf))), first)
    return jax.jit(jax.vmap(advanced)), copies


def _start(count: int) -> Advance:
    step, first = _compiled()
    batches = np.arange(count + -count % _TOGETHER).clip(max=count - 1).reshape(-1, _TOGETHER)
    states = [first] * len(batches)

    def advance(delivered: Values, transport: Values) -> Values:
        states[:] = [step(state, delivered[rows], transport[rows]) for state, rows in zip(states, batches, strict=True)]
        cores = [state.core_profiles for state in states]
        found = np.vstack([np.stack([each.T_e.value, each.T_i.value, each.n_e.value], 1) for each in cores])
        if not np.isfinite(found).all():
            raise FloatingPointError("TORAX diverged. Keep `control.limits` near the logged range.")
        return np.asarray(found[:count] / np.array([[1], [1], [1e19]]))

    return advance


TORAX = Simulator(
    profiles=("te", "ti", "ne"),
    measured=("te", "ne"),
    actuators={"pinj": (2, 40), "ech": (0, 40), "gas": (0, 20)},
    radii=(np.arange(_CELLS) + 0.5) / _CELLS,
    step=_STEP,
    start=_start,
)
"""In keV, 10¹⁹ a cubic metre, MW, 10²¹ particles a second, and seconds."""
