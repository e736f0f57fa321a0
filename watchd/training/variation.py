"""Other conditions for a portrait: a poor camera, a lamp, a close-up."""

import cv2
import numpy as np

__all__ = ["close_up", "poor_frame", "relight"]


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def poor_frame(
    image: np.ndarray, zoom: float, gain: float, grey: bool, rng: np.random.Generator
) -> np.ndarray:
    """Shifted, shrunk, blurred, dimmed, noisy and compressed."""
    shift = np.column_stack([np.eye(2), rng.uniform(-4, 4, 2)])
    frame = cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    frame = cv2.resize(
        _grey(frame) if grey else frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    blurred = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), rng.uniform(0.3, 0.9))
    noisy = gain * blurred + rng.normal(0, 3, (*frame.shape[:2], 1 if grey else 3))
    packed = cv2.imencode(
        ".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 60]
    )[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))


def relight(image: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shade the face as one lamp would a head with a nose and eye sockets."""
    eye_gap = float(np.linalg.norm(landmarks[0] - landmarks[1]))
    rows, columns = np.mgrid[: image.shape[0], : image.shape[1]].astype(np.float32)

    def bump(centre: np.ndarray, across: float, down: float) -> np.ndarray:
        x, y = (columns - centre[0]) / (across * eye_gap), (rows - centre[1]) / (down * eye_gap)
        return np.asarray(np.exp(-x * x - y * y), np.float32)

    bridge = (landmarks[:2].mean(axis=0) + 2 * landmarks[2]) / 3
    depth = 1.6 * bump(landmarks.mean(axis=0), 1.3, 1.9) + 0.4 * bump(bridge, 0.2, 0.35)
    depth = eye_gap * (depth - 0.15 * sum(bump(eye, 0.35, 0.22) for eye in landmarks[:2]))
    down, across = np.gradient(depth)
    lamp = rng.uniform(-1.4, 1.4), rng.uniform(-0.8, 0.8)
    facing = (1 - lamp[0] * across - lamp[1] * down) / np.sqrt(1 + across**2 + down**2)
    shade = facing.clip(0) / np.hypot(1, np.hypot(*lamp)) + rng.uniform(0.03, 0.3)
    lit = 255 * (image / 255) ** rng.uniform(0.8, 1.5) * shade[..., None] * rng.uniform(0.7, 1.4)
    return np.asarray(lit.clip(0, 255).astype(np.uint8))


def close_up(image: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In grey, cut tight round the face."""
    eye_gap = np.linalg.norm(landmarks[0] - landmarks[1])
    room = eye_gap * (rng.uniform(0.25, 0.6) + np.array([0, 0.15]))
    left, top = np.maximum(landmarks.min(axis=0) - room, 0).astype(int)
    right, bottom = (landmarks.max(axis=0) + room).astype(int)
    return _grey(image[top:bottom, left:right])
