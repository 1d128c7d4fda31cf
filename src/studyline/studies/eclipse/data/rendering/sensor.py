"""From linear light to an image: the background, glare, blur, exposure, noise and clipping."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Grey
from studyline.studies.eclipse.data.rendering.lighting import Lighting
from studyline.studies.eclipse.data.rendering.stage import Radiance
from studyline.studies.eclipse.settings import Appearance

_COARSE = 8
_NOISE_SHIFT = 512
_VEIL, _GHOST = 0.25, 0.02


def expose(
    radiance: Radiance, lighting: Lighting, earth: Grey | None, look: Appearance, camera: Camera, seed: int
) -> NDArray[np.uint8]:
    """The exposure is fixed, and grey levels follow the square root of the light."""
    size = camera.width, camera.height
    image = np.zeros(size[::-1], np.float32) if earth is None else earth.copy()
    image[radiance.window] = image[radiance.window] * (1 - radiance.coverage) + radiance.light
    if any(lamp.glare for lamp in lighting):
        image += cv2.resize(_glare(lighting, camera), size)
    if look.blur:
        cv2.GaussianBlur(image, (2 * int(np.ceil(3 * look.blur)) + 1,) * 2, look.blur, dst=image)
    top, left = np.random.default_rng(seed).integers(_NOISE_SHIFT, size=2)
    noise = _noise(camera.width, camera.height)[top : top + camera.height, left : left + camera.width]
    return np.asarray(cv2.addWeighted(cv2.sqrt(image, dst=image), 255, noise, look.noise, 0, dtype=cv2.CV_8U))


def clouds(camera: Camera, rng: np.random.Generator) -> Grey:
    """A fractal stand-in for the Earth, from dark sea to white cloud."""
    size = camera.width // 2, camera.height // 2
    layers = (
        cv2.resize(rng.standard_normal((2 * cells, 3 * cells), np.float32), size, interpolation=cv2.INTER_CUBIC)
        / cells**0.7
        for cells in (2, 4, 8, 16, 32, 64)
    )
    cover = np.clip(np.asarray(sum(layers)) * 0.6 + rng.uniform(0, 0.4), 0, 1).astype(np.float32)
    return np.asarray(cv2.resize(0.03 + 0.5 * cover**2, (camera.width, camera.height)))


def _glare(lighting: Lighting, camera: Camera) -> Grey:
    """A veil from the lamp's side of the image, and ghosts along the line from it through the centre."""
    across = np.linspace(-1, 1, camera.width // _COARSE)
    down = np.linspace(-1, 1, camera.height // _COARSE)[:, None] * camera.height / camera.width
    glare = np.zeros((len(down), len(across)))
    for lamp in (lamp for lamp in lighting if lamp.glare):
        x, y = lamp.towards[:2] / np.linalg.norm(lamp.towards[:2])
        glare += lamp.glare * _VEIL / (1 + ((across - 1.2 * x) ** 2 + (down - 1.2 * y) ** 2) / 0.3) ** 1.5
        for along, radius in ((0.45, 0.09), (-0.1, 0.15), (-0.55, 0.24)):
            glare += lamp.glare * _GHOST * (np.hypot(across - along * x, down - along * y) < radius)
    return glare.astype(np.float32)


@cache
def _noise(width: int, height: int) -> Grey:
    """Each image cuts its own window from this, since drawing so many numbers takes longer than all the rest."""
    return np.random.default_rng(0).standard_normal((height + _NOISE_SHIFT, width + _NOISE_SHIFT), np.float32)
