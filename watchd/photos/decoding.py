"""From a photo's bytes to upright pixels, with no more than one copy besides Pillow's own."""

import io
import struct
import threading
import warnings
from contextlib import closing, nullcontext, suppress
from pathlib import Path, PurePath

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from watchd.errors import WatchdError

from .files import read_bytes
from .repairs import JPEG_ENDINGS, is_jpeg, without_metadata
from .webp import webp_pixels

__all__ = [
    "MAX_PIXELS",
    "NotAPhoto",
    "decode_photo",
    "has_photo_suffix",
    "one_large_photo",
    "read_photo",
]

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM", "ICO")
_MALFORMED = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
_STRIP_PIXELS = 4_000_000  # converted at a time
_LARGE_PIXELS = 30_000_000
one_large_photo = threading.RLock()  # threads take turns with those, or memory would run out
# By EXIF orientation: the upright picture's steps down and across, and whether to swap the axes.
_STORED = {
    2: (1, -1, False),
    3: (-1, -1, False),
    4: (-1, 1, False),
    5: (1, 1, True),
    6: (1, -1, True),
    7: (-1, -1, True),
    8: (-1, 1, True),
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow warns above this, and refuses above twice this
# malloc holds on to smaller blocks when they are freed, which adds up over several large photos.
Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]
warnings.filterwarnings("ignore", module=r"PIL\.")  # of that, and of metadata that goes unused


class NotAPhoto(WatchdError):
    """The file is of some other kind."""


def has_photo_suffix(path: PurePath) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in _FORMATS


def decode_photo(data: bytes, longest: int | None = None) -> np.ndarray:
    """An upright BGR image, reduced to between `longest` pixels and twice that."""
    try:
        try:
            return _decode(data, longest)
        except _MALFORMED:
            return _decode_repaired(data, longest)
    except UnidentifiedImageError:
        if is_jpeg(data):
            raise WatchdError("the file is damaged (its header is incomplete)") from None
        raise NotAPhoto("not a photo that watchd can read") from None
    except Image.DecompressionBombError:
        raise WatchdError(f"it is over {MAX_PIXELS // 10**6} megapixels") from None
    except MemoryError:
        raise WatchdError("there isn't enough memory for a photo this large: reduce it") from None
    except _MALFORMED as error:
        if webp_pixels(data) > _LARGE_PIXELS:  # libwebp fails alike for damage and for memory
            raise WatchdError(
                "there may not be enough memory for a photo this large, or it is damaged: reduce it"
            ) from None
        raise WatchdError(f"the file is damaged ({str(error).strip()})") from None


def read_photo(path: Path) -> np.ndarray:
    """The whole photo, upright, in BGR."""
    try:
        return decode_photo(read_bytes(path))
    except WatchdError as error:
        raise WatchdError(f"{path}: {error}") from None


def _decode_repaired(data: bytes, longest: int | None) -> np.ndarray:
    if not is_jpeg(data):
        return _decode(without_metadata(data), longest)
    data = data.removesuffix(b"\xff")  # half a marker
    try:
        image, other = (_decode(data + ending, longest) for ending in JPEG_ENDINGS)
    except _MALFORMED:
        data = without_metadata(data)
        image, other = (_decode(data + ending, longest) for ending in JPEG_ENDINGS)
    # Cut at a restart marker, it reads no filler, and the rest comes out plain grey.
    corners = image[[0, 0, -1, -1], [0, -1, 0, -1]]
    if not np.array_equal(image, other) or (corners == 128).all(axis=1).any():
        raise OSError("it is cut short")
    return image


def _decode(data: bytes, longest: int | None) -> np.ndarray:
    def factor() -> int:
        return max(1, max(file.size) // longest) if longest else 1

    file = Image.open(io.BytesIO(data), formats=_FORMATS)
    file.draft(None, (max(1, file.width // factor()), max(1, file.height // factor())))
    large = file.width * file.height > _LARGE_PIXELS
    with one_large_photo if large else nullcontext(), closing(file):
        file.load()
        return _upright(file, factor())


def _upright(file: Image.Image, factor: int) -> np.ndarray:
    down, across, swap = 1, 1, False
    with suppress(*_MALFORMED, KeyError):
        down, across, swap = _STORED[file.getexif()[ExifTags.Base.Orientation]]
    width, height = (-(-side // factor) for side in file.size)
    image = np.empty((width, height, 3) if swap else (height, width, 3), np.uint8)
    stored = image[::down, ::across].swapaxes(0, 1) if swap else image[::down, ::across]
    rows = max(1, _STRIP_PIXELS // (file.width * factor))
    for top in range(0, height, rows):
        strip = file.crop((0, top * factor, file.width, min((top + rows) * factor, file.height)))
        pixels = _as_rgb(strip).reduce(factor).tobytes("raw", "BGR")
        stored[top : top + rows] = np.frombuffer(pixels, np.uint8).reshape(-1, width, 3)
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return image.convert("RGB")
