"""What is rendered."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from studyline.settings import InputPath, Settings

MESH_SUFFIXES = (".glb", ".obj", ".stl", ".ply")
LightingName = Literal["frontal", "diffuse", "grazing", "backlit"]
LIGHTINGS: tuple[LightingName, ...] = get_args(LightingName)
NOMINAL, COMBINED = "nominal", "combined"
"""The domains that have all four lightings: with nothing else changed from training, and with everything."""
FACTORS = ("materials", "blur", "noise", "background")
"""The fields of `Appearance`, and the domains in which that one alone is changed."""


class Appearance(Settings):
    """All but the lighting, as in training."""

    materials: float = Field(0, ge=0, le=1)
    """How far each part's reflectance and roughness stray from the model's. At 1, by a factor of up to 3."""
    blur: float = Field(0.8, ge=0, le=30)
    """The standard deviation of the lens's spread, in pixels."""
    noise: float = Field(1, ge=0, le=100)
    """The standard deviation of the sensor's noise, in grey levels out of 255."""
    background: float = Field(0, ge=0, le=1)
    """The share of training images, or of trajectories, with the Earth behind."""


class Changed(Appearance):
    """What stands in for a laboratory. Half of SPEED's images show the Earth, and they have this much noise."""

    materials: float = Field(0.6, ge=0, le=1)
    blur: float = Field(4, ge=0, le=30)
    noise: float = Field(12, ge=0, le=100)
    background: float = Field(0.5, ge=0, le=1)


class Rendering(Settings):
    mesh: InputPath | None = None
    """A .glb, .obj, .stl or .ply file. By default, a built-in craft of Tango's size."""
    size_m: float | None = Field(None, gt=0)
    """Centre the mesh, and scale its longest side to this. By default its units are metres, and its origin is kept."""
    keypoints: InputPath | None = None
    """In the mesh's own units. By default, 11 corners that lie far apart."""
    camera: InputPath | None = None
    """By default, SPEED+'s."""
    range_m: tuple[float, float] | None = None
    """The nearest and the farthest. By default, the craft spans the image's height, and a third of it."""
    training_images: int = Field(3000, ge=0, le=200_000)
    """Each is rendered twice: under `lighting`, and under a random one."""
    lighting: LightingName = "frontal"
    trajectories: int = Field(14, ge=1, le=200)
    validation_trajectories: int = Field(14, ge=0, le=200)
    """Further ones, for adapting and for choosing among methods."""
    frames: int = Field(20, ge=1, le=1000)
    nominal: Appearance = Appearance()
    changed: Changed = Changed()
    detail: int = Field(192, ge=16, le=4096)
    """At most this many pixels are traced across the craft. A larger one is enlarged from them."""
    samples: int = Field(1, ge=1, le=1024)
    """Rays for each of those pixels and each lamp."""
    bounces: int = Field(0, ge=0, le=8)
    """Of light between the craft's parts. They are noisy with few samples."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.range_m and not 0 < self.range_m[0] <= self.range_m[1]:
            raise ValueError("range_m: expected the nearest and then the farthest range, both above 0.")
        if self.size_m and not self.mesh:
            raise ValueError("size_m: it scales a `mesh`. Give one, or remove it.")
        return self
