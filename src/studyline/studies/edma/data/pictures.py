"""Pictures as models and the report are given them: upright JPEG files of a bounded size."""

from io import BytesIO
from pathlib import Path

from studyline.errors import InputError
from studyline.sources.sizes import MOST_PICTURE_BYTES, PICTURE_LIMITS, exceed

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_SHOWN_PIXELS = 1024


def as_jpeg(file: Path, pixels: int = _SHOWN_PIXELS) -> bytes:
    """Without its metadata, and no longer than so many pixels. What is transparent becomes white."""
    from PIL import Image, ImageOps

    with Image.open(file, formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"]) as opened:
        opened.draft("RGB", (pixels, pixels))
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I;16"):  # converting would clip it to white
            image = image.convert("I").point(lambda level: level / 256)
        image = image.convert("RGBA")
    image.thumbnail((pixels, pixels))
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    flat.save(written := BytesIO(), "JPEG", quality=90)
    return written.getvalue()


def read_picture(file: Path, label: str) -> bytes:
    from PIL import Image

    try:
        if exceed([file], MOST_PICTURE_BYTES):
            raise Image.DecompressionBombError
        return as_jpeg(file)
    except FileNotFoundError:
        raise InputError(f"{label}: no such picture. Put it in the folder.") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(
            f"{label}: not a readable picture, or one of over {PICTURE_LIMITS}. Save it again, or remove it."
        ) from None
