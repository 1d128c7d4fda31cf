from .method.estimator import Elpac as Elpac
from .settings import Design as Design
from .settings import ModelSettings as ModelSettings
from .settings import TrainingSettings as TrainingSettings
from .tools.notebook import fit as fit
