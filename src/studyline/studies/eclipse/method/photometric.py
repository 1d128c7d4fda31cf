"""Photometric augmentation: what can be done to an image's brightness without knowing the craft's shape."""

import torch
from torch import Tensor
from torch.nn import functional

_CHANCE = 0.25


def distort(images: Tensor) -> Tensor:
    """Each image gets about two of the changes. With more, so small a network learns little."""
    for change in (_gamma, _shadow, _erasure, _exposure, _flare, _blur, _noise):
        images = torch.where(_uniform(images, 0, 1) < _CHANCE, change(images).clamp(0, 1), images)
    return images


def _gamma(images: Tensor) -> Tensor:
    return images ** (2 ** _uniform(images, -1, 1.3))


def _shadow(images: Tensor) -> Tensor:
    return images * (1 - _uniform(images, 0.3, 0.9) * (_field(images, 4) * 8).sigmoid())


def _erasure(images: Tensor) -> Tensor:
    along = torch.linspace(0, 1, images.shape[-1], device=images.device)
    across, down = (
        (axis - _uniform(images, 0, 1)).abs() < _uniform(images, 0.03, 0.15) for axis in (along, along[:, None])
    )
    return torch.where(across & down, _uniform(images, 0, 1) ** 2, images)


def _exposure(images: Tensor) -> Tensor:
    return images * 2 ** _uniform(images, -1.5, 0.7)


def _flare(images: Tensor) -> Tensor:
    """Grey levels follow the square root of light, so stray light adds to their squares."""
    return (images**2 + (_uniform(images, 0, 0.3) * (1 + 0.5 * _field(images, 5))) ** 2).sqrt()


def _blur(images: Tensor) -> Tensor:
    return images.lerp(functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False), _uniform(images, 0, 1))


def _noise(images: Tensor) -> Tensor:
    return images + _uniform(images, 0, 0.03) * torch.randn_like(images)


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    return images.new_empty(len(images), 1, 1).uniform_(low, high)


def _field(images: Tensor, cells: int) -> Tensor:
    """Smooth noise."""
    coarse = images.new_empty(len(images), 1, cells, cells).normal_()
    return functional.interpolate(coarse, images.shape[1:], mode="bilinear")[:, 0]
