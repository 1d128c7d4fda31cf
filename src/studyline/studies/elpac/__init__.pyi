from .design import Design as Design
from .estimator import Elpac as Elpac
from .notebook import fit as fit
from .settings import ModelSettings as ModelSettings
from .settings import TrainingSettings as TrainingSettings
