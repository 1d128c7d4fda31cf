from .method.delineator import Delineator as Delineator
from .method.delineator import Ecg as Ecg  # type: ignore[attr-defined]
from .method.measuring import Measured as Measured
from .method.measuring import measure as measure
from .report.paper import plot as plot
