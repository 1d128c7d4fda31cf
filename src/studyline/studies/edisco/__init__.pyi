from .tools.solving import Solution as Solution
from .tools.solving import solve as solve
