"""The linear head on fixed features: balanced logistic regression, or ridge regression."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler

from studyline.evidence.splits import inner_folds
from studyline.studies.neurodoc.data.windows import Windows

Array = NDArray[np.floating]
_PENALTIES = np.logspace(-1, 6, 8)
_INNER_FOLDS = 3


def probe(training: Windows, seen: Array, unseen: Array, *, standardise: bool) -> Array:
    """For each unseen row, the classes' probabilities, or one value. `seen` are the training windows' features."""
    scaler = StandardScaler(with_std=standardise).fit(seen)
    seen, unseen = scaler.transform(seen), scaler.transform(unseen)
    if training.layout.classes:
        head = LogisticRegression(class_weight="balanced", max_iter=2000).fit(seen, training.y.astype(int))
        probabilities = np.zeros((len(unseen), training.layout.classes))
        probabilities[:, head.classes_] = head.predict_proba(unseen)
        return probabilities
    # Leaving single windows out would reward recognising the unit, and so choose too small a penalty.
    inner = inner_folds(training.table["unit"].to_numpy(), _INNER_FOLDS) or None
    head = RidgeCV(_PENALTIES, scoring="neg_mean_squared_error", cv=inner).fit(seen, training.y)
    return np.asarray(head.predict(unseen)).reshape(-1, 1)
