"""Photos as people save them: any orientation, colour mode or extension."""

from .decoding import (
    MAX_PIXELS,
    NotAPhoto,
    decode_photo,
    has_photo_suffix,
    one_large_photo,
    read_photo,
)
from .files import MAX_BYTES, check_size, find_photos, is_litter, is_video, read_bytes, walk

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "NotAPhoto",
    "check_size",
    "decode_photo",
    "find_photos",
    "has_photo_suffix",
    "is_litter",
    "is_video",
    "one_large_photo",
    "read_bytes",
    "read_photo",
    "walk",
]
