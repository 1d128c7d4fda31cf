from .evaluation.scoring import score as score
from .method.estimator import PoseEstimator as PoseEstimator
