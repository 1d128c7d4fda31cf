"""The E(2)-equivariant edge network, and its loss.

Coordinates enter only as distances, and move only along the lines between nodes. So turning, mirroring or shifting an
instance moves them alike and changes no logit. Edges' states are [1, edges, channels], or [2, ...] if directed.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from studyline.studies.edisco.method.chain import corrupt, flip_probability
from studyline.studies.edisco.method.connectivity import FEATURES, connectivity
from studyline.studies.edisco.method.graphs import CONDITIONS, NODE_INPUTS, OF_DEMANDS, PAIR_INPUTS, Batch
from studyline.studies.edisco.settings import Network

_STEP, _TEMPERATURE = 0.7, 10  # in a node's own units, so the paper's 0.1 of the square at 50 nodes
_SUREST, _PROBES_WEIGHT, _TOWARDS_NOISE = 4.0, 0.3, 0.6


class EdgeNetwork(nn.Module):
    """From noisy bits and their times to the logit that each is 1 in a solution. Any probes' guesses come first."""

    seen: Tensor

    def __init__(self, shape: Network, capacitated: bool) -> None:
        super().__init__()
        self.shape, state = shape, shape.state
        self.nodes, self.edges = nn.Linear(NODE_INPUTS, state), nn.Linear(PAIR_INPUTS + 2, state)
        self.time = nn.Sequential(nn.Linear(state, 2 * state), nn.SiLU())
        self.coordinates = nn.Linear(2 * state, state) if shape.geometry != "equivariant" else None
        self.capacity = nn.Sequential(nn.Linear(CONDITIONS, state), nn.SiLU()) if capacitated else None
        self.layers = nn.ModuleList(_Layer(shape, capacitated) for _ in range(shape.layers))
        probed = (shape.layers * (each + 1) // (shape.probes + 1) for each in range(shape.probes))
        self.probes = nn.ModuleDict({str(depth): _Probe(state) for depth in probed})
        self.head = nn.Sequential(nn.Linear(state, state), nn.SiLU(), _zeroed(nn.Linear(state, 1)))
        self.register_buffer("seen", torch.tensor([[torch.inf], [-torch.inf]]).repeat(1, CONDITIONS))

    def forward(self, batch: Batch, bits: Tensor, times: Tensor) -> Tensor:
        signs, flips = 2 * bits[..., None].to(times) - 1, flip_probability(0, times).to(times)
        evidence = ((1 - flips) / flips).log().clamp(max=_SUREST)[batch.owners, None] * signs
        nodes, known = batch.node_inputs, batch.pair_inputs
        if self.shape.geometry == "coordinates":
            nodes, known = (each * each.new_tensor(OF_DEMANDS) for each in (nodes, known))
        nodes, points = self.nodes(nodes), batch.points
        edges = self.edges(torch.cat([known.expand(len(bits), -1, -1), signs, evidence / 2], -1))
        if self.coordinates:
            nodes = nodes + self.coordinates(_waves(points, self.shape.state).flatten(1))
        time = self.time(_waves(times, self.shape.state))
        capacity = self.capacity(self._within_seen(batch.conditions)) if self.capacity else None
        guesses = []
        for depth, layer in enumerate(self.layers):
            if str(depth) in self.probes:
                edges, guess = self.probes[str(depth)](batch, edges)
                guesses.append(guess)
            nodes, edges, points = layer(batch, nodes, edges, points, time, capacity)
        return torch.stack([*guesses, self.head(edges) + evidence])[..., 0]

    def _within_seen(self, conditions: Tensor) -> Tensor:
        """A capacity beyond those of training is taken for the nearest of them."""
        low, high = self.seen
        if self.training:
            low.copy_(conditions.amin(0).minimum(low))
            high.copy_(conditions.amax(0).maximum(high))
        return conditions.clamp(low, high) if low[0] <= high[0] else conditions


class _Probe(nn.Module):
    def __init__(self, state: int) -> None:
        super().__init__()
        self.guess, self.told = nn.Linear(state, 1), nn.Linear(FEATURES, state)

    def forward(self, batch: Batch, edges: Tensor) -> tuple[Tensor, Tensor]:
        guess = self.guess(edges)
        return edges + self.told(connectivity(guess[..., 0].amax(0), batch.edges, batch.shares)), guess


class _Layer(nn.Module):
    def __init__(self, shape: Network, capacitated: bool) -> None:
        super().__init__()
        state, width, hidden = shape.state, shape.width, shape.hidden_layers
        self.sees_distances = shape.geometry != "coordinates"
        # The message's first layer is taken in parts, since nodes are fewer than edges and edges than arcs.
        self.from_nodes, self.from_edge = nn.Linear(state, 2 * width), nn.Linear(state, width, bias=False)
        self.from_distance = nn.Parameter(torch.randn(width) / 2)
        self.message = nn.Sequential(nn.SiLU())
        if hidden:
            self.message.extend([nn.LayerNorm(width), _mlp(width, width, width, hidden)])
        self.film = _zeroed(nn.Linear(state, 2 * width)) if capacitated else None
        self.pull = _mlp(width, width, 1, hidden)
        self.edge = _mlp(width + state * bool(hidden), width, state, hidden)
        self.node = _mlp(state + width, width, state, max(hidden, 1))
        self.time = _zeroed(nn.Linear(2 * state, state))
        self.edge_norm, self.node_norm = nn.LayerNorm(state), nn.LayerNorm(state)

    def forward(
        self, batch: Batch, nodes: Tensor, edges: Tensor, points: Tensor, time: Tensor, capacity: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        shared = self.from_edge(edges)
        if self.sees_distances:
            spans = batch.span(points) / batch.pair_units
            distances = (spans.square().sum(1, keepdim=True) + 1e-6).sqrt()
            shared = torch.addcmul(shared, 2 * (distances / 2).asinh() - 1, self.from_distance)
        ends = batch.join(self.from_nodes(nodes).view(2 * len(nodes), -1))
        messages = self.message(ends.view(2, *shared.shape[1:]) + shared)
        if self.film:
            scale, shift = (batch.spread(each) for each in self.film(capacity).chunk(2, -1))
            messages = torch.addcmul(shift, messages, 1 + scale)

        if self.sees_distances:
            pulls = (self.pull(messages) / _TEMPERATURE).tanh() * torch.stack([spans, -spans]) / distances
            points = points + _STEP * batch.units * batch.collect(pulls.flatten(0, 1))
        own = messages if len(edges) == 2 else messages.sum(0, keepdim=True)
        change = self.edge(torch.cat([edges, own], -1) if len(self.edge) > 1 else own)
        edges = self.edge_norm((edges + change) * batch.spread(1 + self.time(time)))
        nodes = self.node_norm(nodes + self.node(torch.cat([nodes, batch.collect(messages.flatten(0, 1))], -1)))
        return nodes, edges, points


def loss(network: EdgeNetwork, batch: Batch, clean: Tensor, as_paper: bool) -> Tensor:
    """Cross-entropy on the clean bits, by instance. A batch's times are stratified, which lowers its variance."""
    count = len(batch.conditions)
    times = ((torch.randperm(count) + torch.rand(count)) / count).to(batch.points) ** (
        1 if as_paper else _TOWARDS_NOISE
    )
    logits = network(batch, corrupt(clean, times[batch.owners]), times)
    entropies = functional.binary_cross_entropy_with_logits(
        logits, clean.expand_as(logits).to(logits), reduction="none"
    )
    entropies = entropies[-1] + _PROBES_WEIGHT * entropies[:-1].sum(0) / max(1, len(entropies) - 1)
    weights = (1 - times.sqrt() if as_paper else torch.ones_like(times)) / batch.owners.bincount()
    return (entropies.mean(0) * weights[batch.owners]).sum() / count


def _mlp(inputs: int, width: int, outputs: int, hidden: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for _ in range(hidden):
        layers, inputs = [*layers, nn.Linear(inputs, width), nn.SiLU(), nn.LayerNorm(width)], width
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def _waves(values: Tensor, channels: int) -> Tensor:
    """Sines and cosines, with 1 to 32 radians to a unit."""
    angles = values[..., None] * torch.logspace(0, 5, channels // 2, 2).to(values)
    return torch.cat([angles.sin(), angles.cos()], -1)


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for each in layer.parameters():
        nn.init.zeros_(each)
    return layer
