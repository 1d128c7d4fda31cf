"""A large CVRP in parts: who shares a route is diffused, clustered and brought within capacity, and each is a TSP."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from sklearn.cluster import KMeans
from sklearn.manifold import spectral_embedding

from studyline.sources.routing.instance import LOAD_SLACK, Walk, walk_of
from studyline.studies.edisco.method.denoiser import Denoiser
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.settings import Sampling

Group = NDArray[np.int64]
_MOST_AT_ONCE = 2000  # an embedding holds customers × routes numbers, so larger parts are halved first
_LEAST_AFFINITY, _FILL, _NEAREST_GROUPS = 0.01, 0.9, 4


def decompose(plane: Plane, partition: Denoiser, tours: Denoiser, sampling: Sampling, seed: int) -> list[Walk]:
    """A solution for each sample."""
    (found,) = partition.heatmaps([plane], sampling, seed)
    once, nodes, walks = sampling.model_copy(update={"samples": 1}), len(plane.points), []
    for heat in found.heat:
        affinity = coo_array((heat + _LEAST_AFFINITY, found.pairs.astype(np.int32)), (nodes, nodes))
        groups = [np.r_[0, group] for group in clusters(plane, csr_array(affinity + affinity.T), np.arange(1, nodes))]
        as_tours = [Plane(plane.instance.tour_of(group)) for group in groups]
        orders = (each.decoded(once)[0] for each in tours.heatmaps(as_tours, once, seed))
        walks.append(walk_of(group[order[1:]] for group, order in zip(groups, orders, strict=True)))
    return walks


def clusters(plane: Plane, affinity: csr_array, customers: Group) -> list[Group]:
    """Each fits in one vehicle."""
    demands, capacity, among = plane.instance.demands, plane.instance.capacity, affinity[customers][:, customers]
    assert demands is not None
    if demands[customers].sum() <= capacity:
        return [customers]
    if len(customers) > _MOST_AT_ONCE:
        halves = np.array_split(customers[_embedding(among, 2)[:, 1].argsort()], 2)
        return [group for half in halves for group in clusters(plane, affinity, half)]
    count = int(np.ceil(demands[customers].sum() / capacity / _FILL))
    if count + 1 >= len(customers):
        return [customers[[at]] for at in range(len(customers))]
    with warnings.catch_warnings(action="ignore"):  # of clusters that come out empty
        labels = KMeans(count, random_state=0).fit_predict(_embedding(among, count))
    labels = rebalance(np.unique(labels, return_inverse=True)[1], plane.points[customers], demands[customers], capacity)
    return [customers[labels == each] for each in np.unique(labels)]


def rebalance(labels: Group, points: NDArray[np.float64], demands: NDArray[np.float64], capacity: float) -> Group:
    """An overloaded group gives up its outermost customers, to the nearest with room or else to a new one."""
    labels, room = labels.copy(), capacity * (1 + LOAD_SLACK)
    centres = np.array([points[labels == each].mean(0) for each in range(labels.max() + 1)])
    loads = np.bincount(labels, demands, len(centres) + len(labels))
    for customer in np.argsort(-np.hypot(*(points - centres[labels]).T)):
        if loads[labels[customer]] > room:
            near = np.argsort(np.hypot(*(centres - points[customer]).T))[:_NEAREST_GROUPS]
            target = next((each for each in near if loads[each] + demands[customer] <= room), len(centres))
            centres = centres if target < len(centres) else np.vstack([centres, points[customer]])
            loads[labels[customer]] -= demands[customer]
            loads[target] += demands[customer]
            labels[customer] = target
    return labels


def _embedding(affinity: csr_array, dimensions: int) -> NDArray[np.float64]:
    with warnings.catch_warnings(action="ignore"):  # a part need not be connected
        return np.asarray(spectral_embedding(affinity, n_components=dimensions, drop_first=False, random_state=0))
