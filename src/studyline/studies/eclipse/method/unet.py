"""The U-Net that both networks are: grey images in, heatmaps at half of their size out."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_COARSEST = 4  # cells across, so that every one of them sees the whole craft
_FAINTEST = 0.02  # of full scale; a blank image's noise is not stretched further


class UNet(nn.Module):
    def __init__(self, outputs: int, size: int, width: int, blocks: int) -> None:
        super().__init__()
        halvings = max(2, (size // 4 // _COARSEST).bit_length() - 1)
        widths = [width * min(8, 2**level) for level in range(halvings + 1)]
        self.stem = nn.Sequential(_layer(2, width // 2, 2), _layer(width // 2, width, 2))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 2), *(_Residual(coarse) for _ in range(blocks)))
            for fine, coarse in pairwise(widths)
        )
        self.middle = _Residual(widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_layer(fine, fine) for fine in widths[:-1])
        self.head = nn.Sequential(nn.Conv2d(width, 4 * outputs, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> Tensor:
        levels = [self.stem(_contrasts(images[:, None]))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = self.middle(levels.pop())
        for narrow, up, finer in reversed(list(zip(self.narrow, self.up, levels, strict=True))):
            features = up(finer + functional.interpolate(narrow(features), finer.shape[-2:]))
        heatmaps: Tensor = self.head(features).contiguous()
        return heatmaps


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_layer(width, width), _layer(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


def _contrasts(images: Tensor) -> Tensor:
    """Against the whole image, and against each pixel's surroundings, which brings out what lies in shade or glare."""

    def blurred(sharp: Tensor) -> Tensor:
        coarse = functional.avg_pool2d(functional.avg_pool2d(sharp, 4), 3, 1, 1, count_include_pad=False)
        return functional.interpolate(coarse, scale_factor=4, mode="bilinear")

    (spread, mean), detail = torch.std_mean(images, (2, 3), keepdim=True), images - blurred(images)
    both = (images - mean) / (spread + _FAINTEST), 0.7 * detail / (blurred(detail.abs()) + _FAINTEST / 2)
    return torch.cat(both, 1).contiguous(memory_format=torch.channels_last)


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
