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
    """Turned copies of each crop and thumbnail, whose heatmaps are averaged when predicting."""


class Training(Settings):
    steps_per_epoch: int = Field(400, ge=1)
    """Every method takes as many."""
    epochs: int = Field(8, ge=1)
    """Each may end in a checkpoint. Adaptation labels its images afresh for each of the second half."""
    batch_size: int = Field(32, ge=4, le=4096)
    crops_per_image: int = Field(2, ge=1, le=16)
    """Decoding an image takes longer than cutting it again."""
    learning_rate: float = Field(0.016, gt=0)
    adaptation_images: int = Field(400, ge=1)
    """At most this many are labelled for an epoch."""
