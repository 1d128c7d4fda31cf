"""The networks' size, how long they learn, and the methods that are compared."""

from typing import Literal, NamedTuple

from pydantic import Field

from studyline.settings import Settings

MethodName = Literal["plain", "photometric", "lighting_randomisation", "adaptation", "all"]


class Method(NamedTuple):
    photometric: bool = False
    relit: bool = False
    adapts: bool = False


PLAIN: MethodName = "plain"
METHODS: dict[str, Method] = {
    PLAIN: Method(),
    "photometric": Method(photometric=True),
    "lighting_randomisation": Method(relit=True),
    "adaptation": Method(adapts=True),
    "all": Method(photometric=True, relit=True, adapts=True),
}


class Architecture(Settings):
    crop: int = Field(64, ge=32, le=1024, multiple_of=16)
    """The side, in pixels, to which the craft's crop is resampled."""
    thumbnail: int = Field(64, ge=32, le=1024, multiple_of=16)
    """The same for the whole image, in which the craft is detected."""
    width: int = Field(32, ge=8, le=256, multiple_of=8)
    """Channels at a quarter of the crop's size. They double with each halving."""
    blocks: int = Field(1, ge=1, le=8)
    """Residual blocks at each size."""
    views: Literal[1, 2, 4] = 4
    """Turned copies of each crop, whose heatmaps are averaged when predicting."""


class Training(Settings):
    steps: int = Field(4000, ge=1)
    """For each method."""
    shared: float = Field(0.5, ge=0, lt=1)
    """The share of those steps that is plain training, done once for all methods. With 0, each starts from nothing."""
    batch_size: int = Field(32, ge=4, le=4096)
    crops_per_image: int = Field(2, ge=1, le=16)
    """Decoding an image takes longer than cutting it again."""
    learning_rate: float = Field(8e-3, gt=0)
    epochs: int = Field(8, ge=1)
    """The parts into which the steps are cut. Each may end in a checkpoint, and adaptation labels afresh for each."""
    adaptation_images: int = Field(400, ge=1)
    """At most this many are labelled for each part."""

    @property
    def stages(self) -> tuple[int, int]:
        """The shared steps and a method's own, each rounded down to equal parts."""
        shared = int(self.shared * self.steps)
        first, second = (each - each % min(self.epochs, each or 1) for each in (shared, self.steps - shared))
        return first, second
