"""What `build(layout, **options)` returns: a torch module from windows to features, or else `Features`."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from studyline.studies.neurodoc.data.windows import Windows


class Features(Protocol):
    """It may also have `fit(windows)`, which then gets each fold's training windows first.

    Its features are standardised, unless it has an attribute `standardise` that is false.
    """

    def transform(self, windows: Windows) -> NDArray[np.floating]:
        """A row for each window. They come without their labels."""


class UnsuitableError(Exception):
    """Raised by a backbone's `build` for a task that it cannot do, which is then left out for it alone."""
