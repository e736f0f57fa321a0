"""Takes out of a file the faults that a browser overlooks and Pillow doesn't."""

import re

__all__ = ["JPEG_ENDINGS", "is_jpeg", "without_metadata"]

_JPEG, _PNG = b"\xff\xd8", b"\x89PNG\r\n\x1a\n"
# A JPEG that lacks only its end marker decodes alike with either. One cut short reads the filler.
JPEG_ENDINGS = (b"\xff\xd9", bytes(range(37, 255)) * 8 + b"\xff\xd9")
_SEGMENT = re.compile(rb"\xff([^\x00\xff])(..)", re.S)
_START_OF_SCAN = 0xDA
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # APP0 and APP14 say how colour is coded
_PNG_PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}


def is_jpeg(data: bytes) -> bool:
    return data.startswith(_JPEG)


def without_metadata(data: bytes) -> bytes:
    """A JPEG or a PNG with only what makes its picture. Any other file is given back."""
    if is_jpeg(data):
        return _bare_jpeg(data)
    return _bare_png(data) if data.startswith(_PNG) else data


def _bare_jpeg(data: bytes) -> bytes:
    kept, at = bytearray(_JPEG), len(_JPEG)
    while segment := _SEGMENT.search(data, at):
        if segment[1][0] == _START_OF_SCAN:
            return bytes(kept) + data[segment.start() :]
        at = segment.start(2) + max(2, int.from_bytes(segment[2]))
        if segment[1][0] not in _JPEG_METADATA:
            kept += data[segment.start() : at]
    return data


def _bare_png(data: bytes) -> bytes:
    kept, at = bytearray(_PNG), len(_PNG)
    while (kind := data[at + 4 : at + 8]).isalpha():
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PNG_PICTURE:
            kept += data[at:end]
        at = end
    return bytes(kept)
