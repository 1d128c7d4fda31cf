from .method.capacity import least_rate as least_rate
from .method.model import TrainedModel as TrainedModel
from .method.rewards import number_reward as number_reward
