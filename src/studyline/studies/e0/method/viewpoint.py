"""What a camera would see if it were turned on the spot. That needs no depth, so the warp is exact."""

import math

import torch
from torch import Tensor, nn

FIELD_OF_VIEW = 60.0
"""In degrees, assumed for every camera."""


def turned_view(images: Tensor, offsets: Tensor) -> Tensor:
    """Bytes of … × side × side × RGB, for offsets of … × 2: degrees of yaw to the right and of pitch upwards."""
    side, focal = images.shape[-2], 1 / math.tan(math.radians(FIELD_OF_VIEW / 2))
    yaw, pitch = offsets.deg2rad().reshape(-1, 2, 1, 1).unbind(1)
    centres = (2 * torch.arange(side, device=images.device) + 1) / side - 1
    right, down = centres[None, :], centres[:, None]
    down, ahead = down * pitch.cos() - focal * pitch.sin(), down * pitch.sin() + focal * pitch.cos()
    right, ahead = right * yaw.cos() + ahead * yaw.sin(), ahead * yaw.cos() - right * yaw.sin()
    grid = torch.stack([right * focal / ahead, down * focal / ahead], -1)
    flat = images.reshape(-1, side, side, 3).permute(0, 3, 1, 2).float()
    warped = nn.functional.grid_sample(flat, grid, padding_mode="border", align_corners=False)
    return warped.round_().byte().permute(0, 2, 3, 1).reshape(images.shape)
