from .estimator import PoseEstimator as PoseEstimator
from .scoring import score as score
