"""Photos as people save them: any orientation, colour mode or extension."""

import io
import os
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from .errors import WatchdError

__all__ = [
    "MAX_PIXELS",
    "decode_photo",
    "find_photos",
    "is_litter",
    "is_video",
    "read_bytes",
    "read_photo",
]

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM")
MAX_BYTES = 300 << 20
_VIDEOS = {
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".ts",
    ".mts",
    ".mpg",
    ".3gp",
    ".h264",
    ".h265",
    ".flv",
    ".wmv",
    ".mjpeg",
}
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a clearer message


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WatchdError(f"a photo can be at most {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise WatchdError(str(error.strerror).lower()) from None


def decode_photo(data: bytes, longest: int | None = None) -> np.ndarray:
    """An upright BGR image, reduced to between `longest` pixels and twice that."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as file:
            width, height = file.size
            if width * height > MAX_PIXELS:
                raise WatchdError(f"{width}x{height} is over {MAX_PIXELS // 10**6} megapixels")
            factor = max(1, max(width, height) // longest) if longest else 1
            file.draft(None, (max(1, width // factor), max(1, height // factor)))
            image = _as_rgb(ImageOps.exif_transpose(file))
    except UnidentifiedImageError:
        raise WatchdError("not a photo that watchd can read") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise WatchdError(f"the file is damaged ({str(error).strip()})") from None
    if longest and max(image.size) >= 2 * longest:
        image = image.reduce(max(image.size) // longest)
    return np.ascontiguousarray(np.asarray(image)[:, :, ::-1])


def read_photo(path: Path) -> np.ndarray:
    """The whole photo, upright, in BGR."""
    try:
        return decode_photo(read_bytes(path))
    except WatchdError as error:
        raise WatchdError(f"{path}: {error}") from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return image.convert("RGB")


def is_litter(path: Path) -> bool:
    """What file managers leave in folders."""
    return path.name.startswith(".") or path.name.lower() in _LITTER


def find_photos(folder: Path) -> list[Path]:
    """Every file under `folder` that someone put there on purpose."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_litter(Path(name))]
        found += [Path(parent, name) for name in files if not is_litter(Path(name))]
    return sorted(found)
