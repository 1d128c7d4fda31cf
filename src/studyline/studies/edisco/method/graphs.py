"""An instance as the network takes it, and several side by side. Every input but `points` is invariant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from studyline.sources.routing.instance import Instance, Walk
from studyline.studies.edisco.method.geometry import Pairs, Plane, nearest, pair_keys
from studyline.studies.edisco.method.sums import Sums
from studyline.studies.edisco.settings import Kind, Network

NODE_INPUTS, PAIR_INPUTS, CONDITIONS = 5, 5, 2
OF_DEMANDS = (0, 1, 1, 1, 0)
"""The inputs of a node or an edge that tell of demands and the depot. The others come from distances."""
_SPACING_NEIGHBOURS, _DEPOT_WEIGHT = 16, 8
_FIXED_UNIT = 1 / 7  # the spacing of 49 points in the unit square
_MEAN_DEMAND, _USUAL_CAPACITY = 5, 50  # the paper's data


class Graph(NamedTuple):
    points: NDArray[np.float64]
    units: NDArray[np.float64]
    """The length against which each node measures distances."""
    weights: NDArray[np.float64]
    """Of each node's sum of messages. A depot's would otherwise grow with the customers."""
    shares: NDArray[np.float64]
    """Each node's demand over the capacity. A depot has NaN."""
    pairs: Pairs
    node_inputs: NDArray[np.float64]
    pair_inputs: NDArray[np.float64]
    conditions: NDArray[np.float64]
    """One row: the logarithms of the capacity, against the usual one, and of the total demand over it."""


def graph_of(plane: Plane, network: Network) -> Graph:
    instance, nodes = plane.instance, len(plane.points)
    if nodes <= network.dense_up_to:
        pairs = np.vstack(np.triu_indices(nodes, 1))
    else:
        depot = instance.problem == "cvrp"
        pairs = plane.pairs(network.neighbours, delaunay=network.delaunay, depot=depot, radial=network.radial)
    units, weights, shares = np.full(nodes, _FIXED_UNIT), np.ones(nodes), np.zeros(nodes)
    node_inputs, pair_inputs = np.zeros((nodes, NODE_INPUTS)), np.zeros((pairs.shape[1], PAIR_INPUTS))
    conditions = np.zeros((1, CONDITIONS))
    if network.local_units:
        distances, others = nearest(plane.points, _SPACING_NEIGHBOURS)
        units = 2 * distances.mean(1) / np.sqrt(np.arange(1, others.shape[1] + 1)).mean()
        node_inputs[:, 0] = np.tanh(3 * np.log(units / units[others].mean(1)))
    if instance.demands is not None:
        shares, away = instance.demands / instance.capacity, np.hypot(*(plane.points - plane.points[0]).T)
        usual = shares[1:].mean() or 1
        node_inputs[:, 1:] = np.column_stack(
            [np.arcsinh(shares / usual), np.arange(nodes) == 0, 3 * shares, np.log1p(away / units)]
        )
        ends = shares[pairs]
        radial = np.abs(np.subtract(*away[pairs])) / plane.lengths(pairs)
        pair_inputs[:, 1:] = np.column_stack([ends.sum(0), np.abs(np.subtract(*ends)), pairs[0] == 0, radial])
        # Demands come in any unit, so the capacity is counted in mean demands.
        conditions[0] = np.log([_MEAN_DEMAND / usual / _USUAL_CAPACITY, usual * instance.size])
        weights[0], shares[0] = _DEPOT_WEIGHT / instance.size, np.nan
    pair_inputs[:, 0] = np.log(0.1 + plane.lengths(pairs) / units[pairs].mean(0)).clip(max=3)
    return Graph(plane.points, units, weights, shares, pairs, node_inputs, pair_inputs, conditions)


def clean_bits(instance: Instance, walk: Walk, pairs: Pairs, kind: Kind, directed: bool) -> NDArray[np.bool_]:
    """A solution on a graph: one row, or if directed a second for the edges from their higher node."""
    nodes = len(instance.coordinates)
    if kind == "partition":
        route = np.zeros(nodes, int)
        route[walk] = np.cumsum(walk == 0) * (walk > 0)
        return np.tile(np.equal(*route[pairs]), (1 + directed, 1))
    arcs = np.vstack([walk, np.roll(walk, -1)])
    used = (arcs[:, arcs[0] < arcs[1]], arcs[:, arcs[0] > arcs[1]]) if directed else (arcs,)
    return np.array([np.isin(pair_keys(pairs, nodes), pair_keys(each, nodes)) for each in used])


@dataclass(frozen=True)
class Batch:
    """Graphs as one. An edge has two arcs: all those from the lower nodes come first, then all from the higher."""

    points: torch.Tensor
    units: torch.Tensor
    pair_units: torch.Tensor
    node_inputs: torch.Tensor
    pair_inputs: torch.Tensor
    conditions: torch.Tensor
    edges: NDArray[np.int64]
    shares: NDArray[np.float64]
    owners: torch.Tensor
    """Each edge's instance."""
    spread: Sums
    """From instances to their edges."""
    span: Sums
    """From nodes to edges: the higher's row less the lower's."""
    join: Sums
    """From two rows for each node to arcs: the first of its own node, plus the second of the other."""
    collect: Sums
    """From arcs to their own nodes."""

    @classmethod
    def of(cls, graphs: Sequence[Graph], like: torch.Tensor) -> "Batch":
        """`like` has the device and the type of the numbers."""

        def joined(name: str) -> torch.Tensor:
            return torch.from_numpy(np.concatenate([getattr(graph, name) for graph in graphs])).to(like)

        def indices(array: NDArray[Any]) -> torch.Tensor:
            return torch.from_numpy(array).to(like.device, torch.int64)

        starts = np.cumsum([0, *(len(graph.points) for graph in graphs)])
        pairs = indices(np.hstack([graph.pairs + start for graph, start in zip(graphs, starts, strict=False)]))
        owners = indices(np.repeat(np.arange(len(graphs)), [graph.pairs.shape[1] for graph in graphs]))
        nodes, edges, units = int(starts[-1]), pairs.shape[1], joined("units")
        arcs, own, other = indices(np.arange(2 * edges)), pairs.ravel(), pairs.flip(0).ravel()
        return cls(
            joined("points"),
            units[:, None],
            units[pairs].mean(0)[:, None],
            joined("node_inputs"),
            joined("pair_inputs"),
            joined("conditions"),
            pairs.T.contiguous().cpu().numpy(),
            np.concatenate([graph.shares for graph in graphs]),
            owners,
            Sums(arcs[:edges], owners, (edges, len(graphs))),
            Sums(arcs % edges, own, (edges, nodes), (2 * (arcs >= edges) - 1).to(like)),
            Sums(arcs.repeat(2), torch.cat([2 * own, 2 * other + 1]), (2 * edges, 2 * nodes)),
            Sums(own, arcs, (nodes, 2 * edges), joined("weights")[own]),
        )
