"""What messages between neighbours cannot find out: whether the likely edges leave a subtour, or overload a route.

Kruskal's algorithm takes the edges by falling logit. It sees no geometry, so it keeps the network's invariance.
"""

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

FEATURES = 6


def connectivity(logits: Tensor, edges: NDArray[np.int64], shares: NDArray[np.float64]) -> Tensor:
    """For each edge: its logit, the logit at which its ends were joined, whether it joined them, and their load then.

    Args:
        edges: A row for each.
        shares: Each node's demand over the capacity. A depot has NaN, and joins nothing.
    """
    own = logits.detach().cpu().double().numpy()
    level, joins, load = torch.from_numpy(_kruskal(own, np.argsort(-own, kind="stable"), edges, shares)).to(logits)
    excess, overloaded = (3 * load - 3).tanh(), (load > 1 + 1e-6).to(logits)
    tree = [logits.detach().sigmoid(), level.sigmoid(), level.clamp(-8, 8) / 4, joins]
    return torch.stack([*tree, excess, overloaded], -1)


@njit(cache=True)
def _kruskal(
    logits: NDArray[np.float64], order: NDArray[np.int64], edges: NDArray[np.int64], shares: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Smaller sets go under larger, and paths are not compressed, so each link remembers the edge that made it."""
    found = np.zeros((3, len(edges)))
    parent, made_by = np.arange(len(shares)), np.full(len(shares), len(edges))
    sizes, loads = np.ones(len(shares), np.int64), shares.copy()
    for rank, edge in enumerate(order):
        a, b, last = edges[edge, 0], edges[edge, 1], rank
        if np.isnan(shares[a]):
            continue
        while a != b and min(made_by[a], made_by[b]) < rank:
            a, b = (a, b) if made_by[a] < made_by[b] else (b, a)
            a, last = parent[a], made_by[a]
        if a == b:
            found[0, edge], found[2, edge] = logits[order[last]], found[2, order[last]]
        else:
            a, b = (a, b) if sizes[a] < sizes[b] else (b, a)
            parent[a], made_by[a], sizes[b], loads[b] = b, rank, sizes[a] + sizes[b], loads[a] + loads[b]
            found[0, edge], found[1, edge], found[2, edge] = logits[edge], 1, loads[b]
    return found
