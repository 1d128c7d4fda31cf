"""Cox's proportional hazards, to weigh several predictors into one risk score.

statsmodels, against which it is tested, loops over event times in Python, and fails on collinear predictors.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.preprocessing import StandardScaler

Array = NDArray[np.float64]

_RIDGE = 0.01  # keeps a predictor that separates the events finite


def cox_risk(training: Array, time: Array, event: Array, test: Array) -> Array:
    """The test rows' log hazard ratios to the mean training row, with Breslow's ties. NaN stands at that mean."""
    measured = ~np.isnan(training).all(0)
    scaler = StandardScaler().fit(training[:, measured])
    order = np.argsort(-time)
    x, new = (np.nan_to_num(scaler.transform(rows[:, measured])) for rows in (training[order], test))
    happened = event[order] == 1
    # From the longest time down, those at risk at an event are the rows up to the last that ties with it.
    ends = (np.searchsorted(-time[order], -time[order], side="right") - 1)[happened]

    def loss(coefficients: Array) -> tuple[float, Array]:
        risk = x @ coefficients
        risk = risk - risk.max()
        at_risk = np.exp(risk).cumsum()[ends].clip(1e-300)
        expected = (np.exp(risk)[:, None] * x).cumsum(0)[ends] / at_risk[:, None]
        value = (np.log(at_risk) - risk[happened]).sum() + _RIDGE * coefficients @ coefficients / 2
        return value, (expected - x[happened]).sum(0) + _RIDGE * coefficients

    return np.asarray(new @ minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x)
