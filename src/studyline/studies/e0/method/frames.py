"""Frames of reference: the state's features, and chunks of actions between the robot's units and −1 to 1."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from studyline.errors import InputError
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.settings import Actions, Observation

_TINY = 1e-6


@dataclass(frozen=True)
class Seen:
    """A batch of observations."""

    states: Tensor
    """Batch × history × size, with the newest last."""
    images: Tensor
    """Batch × cameras × side × side × RGB bytes."""
    instructions: list[str]
    offsets: Tensor
    """Batch × cameras × yaw and pitch, in degrees from where the cameras pointed in the demonstrations."""

    def to(self, device: torch.device) -> "Seen":
        return Seen(self.states.to(device), self.images.to(device), self.instructions, self.offsets.to(device))


def refuse_absent_columns(layout: Layout, observation: Observation, actions: Actions) -> None:
    named = {"observation.pose": observation.pose or (), "actions.relative_to": actions.relative_to}
    faults = [
        f"{key}: the state has {layout.state_size} columns, counted from 0, and so no column {max(columns)}."
        for key, columns in named.items()
        if columns and max(columns) >= layout.state_size
    ]
    if len(actions.relative_to) > layout.action:
        faults.append(f"actions.relative_to: expected at most one column for each of the {layout.action} actions.")
    if faults:
        raise InputError(*faults)


def turned(points: Tensor, angle: Tensor) -> Tensor:
    x, y = points.unbind(-1)
    return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], -1)


def spread(values: Tensor) -> Tensor:
    """Each column's standard deviation, or 1 where it does not vary."""
    deviation = values.std(0, correction=0) if values.numel() else values.sum(0)
    return deviation.where(deviation > _TINY * (1 + values.abs().mean(0)), 1)


class Frames(nn.Module):
    centre: Tensor
    scale: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, layout: Layout, observation: Observation, actions: Actions) -> None:
        super().__init__()
        self.pose, self.anchor, self.percentile = observation.pose, list(actions.relative_to), actions.percentile
        self.in_object_frame = self.pose is not None and len(self.anchor) == 2
        self.size = self._raw_features(torch.zeros(1, observation.history, layout.state_size)).shape[1]
        for name in ("centre", "scale"):
            self.register_buffer(name, torch.ones(self.size))
        for name in ("low", "high"):
            self.register_buffer(name, torch.ones(actions.horizon, layout.action))

    def fit(self, states: Tensor, chunks: Tensor) -> None:
        features, relative = self._raw_features(states), self._relative(chunks, states).sort(0).values
        self.centre, self.scale = features.mean(0), spread(features)
        outside = int(len(relative) * self.percentile / 100)
        self.low, self.high = relative[outside], relative[-1 - outside]
        # A gripper that seldom moves would otherwise never move.
        seldom = self.high - self.low < _TINY
        self.low, self.high = relative[0].where(seldom, self.low), relative[-1].where(seldom, self.high)

    def features(self, states: Tensor) -> Tensor:
        return (self._raw_features(states) - self.centre) / self.scale

    def normalised(self, chunks: Tensor, states: Tensor) -> Tensor:
        """Batch × tokens."""
        share = (self._relative(chunks, states) - self.low) / (self.high - self.low).clamp(min=_TINY)
        return (2 * share - 1).clamp(-1, 1).flatten(1)

    def actions(self, values: Tensor, states: Tensor) -> Tensor:
        """Batch × horizon × actions."""
        chunks = torch.lerp(self.low, self.high, (values.view(-1, *self.low.shape).clamp(-1, 1) + 1) / 2)
        if self.pose and self.in_object_frame:
            chunks[..., :2] = turned(chunks[..., :2], states[:, -1:, self.pose[2]])
        chunks[..., : len(self.anchor)] += states[:, -1:, self.anchor]
        return chunks

    def _relative(self, chunks: Tensor, states: Tensor) -> Tensor:
        chunks = chunks.clone()
        chunks[..., : len(self.anchor)] -= states[:, -1:, self.anchor]
        if self.pose and self.in_object_frame:
            chunks[..., :2] = turned(chunks[..., :2], -states[:, -1:, self.pose[2]])
        return chunks

    def _raw_features(self, states: Tensor) -> Tensor:
        """The newest state, and how each earlier one differs from it."""
        if self.pose:
            *place, column = self.pose
            angle = states[..., column]
            parts = [states[..., :column], states[..., column + 1 :], angle.sin()[..., None], angle.cos()[..., None]]
            if self.in_object_frame:
                parts.append(turned(states[..., self.anchor] - states[..., place], -angle))
            states = torch.cat(parts, -1)
        return torch.cat([states[:, -1:], states[:, :-1] - states[:, -1:]], 1).flatten(1)
