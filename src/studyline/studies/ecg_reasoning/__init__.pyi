from .evaluation.scoring import score as score
from .method.explaining import explain as explain
