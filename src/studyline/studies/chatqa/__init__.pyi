from .tools.notebook import score as score
from .tools.notebook import sections as sections
