"""ECHO-2: GRPO on one learner, with rollouts from cheap workers behind slow links.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/buffer.py` holds the bound on staleness, and `method/capacity.py` the rule for how many workers to rent.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["TrainedModel", "least_rate", "number_reward"]
