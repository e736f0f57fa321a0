"""A WebP's size from its header, since Pillow allocates the whole picture just to open one."""

__all__ = ["webp_pixels"]


def webp_pixels(data: bytes) -> int:
    """0 for a file that is cut short, or of another kind."""

    def number(start: int, end: int) -> int:
        return int.from_bytes(data[start:end], "little")

    if not data.startswith(b"RIFF") or len(data) < number(4, 8) + 8:
        return 0
    match data[8:16]:
        case b"WEBPVP8X":
            return (number(24, 27) + 1) * (number(27, 30) + 1)
        case b"WEBPVP8L":
            return (number(21, 25) % 2**14 + 1) * ((number(21, 25) >> 14) % 2**14 + 1)
        case b"WEBPVP8 ":
            return (number(26, 28) % 2**14) * (number(28, 30) % 2**14)
    return 0
