from .method.trajectory import Trajectory as Trajectory
from .tools.asking import ask as ask
