"""Renders a training window under a random pose, light, blur, cover and crop.

Faces and non-faces get the same treatment, so that no effect is a clue in itself.
Positions called `u, v` are in face sizes from the face's centre.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import normal, random, uniform

from watchd.detection.pyramid import ROLL, SIZE, X, Y, octave_for
from watchd.detection.windows import ASPECT, COLUMNS, LANDMARKS
from watchd.numerics.jit import kernel

from .corpus import Atlas

__all__ = ["Jitter", "render"]


class Jitter(NamedTuple):
    """How far off the previous stage leaves a window."""

    shift: float  # greatest offset, in face sizes
    zoom: float  # greatest log ratio of sizes
    roll: float  # deviation, in radians
    upright: bool  # whether that stage has already turned the face upright
    tapered: bool  # whether small errors are commoner than large ones


class _Pose(NamedTuple):
    u: float
    v: float
    cosine: float  # times face sizes a pixel, like `sine`
    sine: float
    mirror: float
    yaw: float
    pitch: float
    stretch_u: float
    stretch_v: float


@kernel
def _depth(u: float, v: float) -> float:
    """A head as a paraboloid: turning it moves the middle and leaves the outline."""
    return max(0.0, 1 - 3.7 * u * u - 1.8 * v * v)


@kernel
def _ramp(value: float) -> float:
    return min(1.0, max(0.0, value + 0.5))


@kernel
def _face_position(pose: _Pose, x: float, y: float) -> tuple[float, float]:
    return pose.u + x * pose.cosine - y * pose.sine, pose.v + x * pose.sine + y * pose.cosine


@kernel
def _patch_position(pose: _Pose, u: float, v: float) -> tuple[float, float]:
    u, v, norm = u - pose.u, v - pose.v, pose.cosine**2 + pose.sine**2
    return (u * pose.cosine + v * pose.sine) / norm, (v * pose.cosine - u * pose.sine) / norm


@kernel
def _shown_at(pose: _Pose, window: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Where the posed face shows the source point (x, y)."""
    cosine, sine = np.cos(window[ROLL]) / window[SIZE], np.sin(window[ROLL]) / window[SIZE]
    x, y = x - window[X], y - window[Y]
    source_u, source_v = (x * cosine + y * sine) * pose.mirror, y * cosine - x * sine
    u, v = source_u, source_v
    for _ in range(12):
        depth = _depth(u, v)
        u = (source_u + pose.yaw * depth) / pose.stretch_u
        v = (source_v + pose.pitch * depth) / pose.stretch_v
    return u, v


@kernel
def _draw(
    atlas: Atlas, picture: int, window: np.ndarray, pose: _Pose, harsh: bool, out: np.ndarray
) -> None:
    size, half = window[SIZE], (len(out) - 1) / 2
    step = size * np.hypot(pose.cosine, pose.sine)
    if harsh and random() < 0.25:
        step = max(step, size / uniform(11, 30))
    octave = octave_for(step * uniform(0.85, 1.2), (atlas.octaves[picture, :, 1] > 0).sum())
    start, height, width = atlas.octaves[picture, octave]
    scale = 1 / (1 << octave)
    x0, y0, size = window[X] * scale - 0.5, window[Y] * scale - 0.5, size * scale
    reach = np.full(4, 1e9)  # the picture's edge may cut the face or close in round it
    chance = random()
    if chance < (0.1 if size > 30 * scale else 0.03):
        reach[:] = (0.32 + 0.3 * random() ** 2 + uniform(-0.03, 0.05, 4)) * size
        reach[3] += 0.1 * size
    elif chance < 0.18:
        reach[np.random.randint(4)] = uniform(0.1, 0.6) * size
    left, right = max(0.0, x0 - reach[0]), min(width - 1.001, x0 + reach[1])
    top, bottom = max(0.0, y0 - reach[2]), min(height - 1.001, y0 + reach[3])
    cosine, sine = np.cos(window[ROLL]) * size, np.sin(window[ROLL]) * size
    for row in range(len(out)):
        for column in range(len(out)):
            u, v = _face_position(pose, column - half, row - half)
            depth = _depth(u, v)
            u = (u * pose.stretch_u - pose.yaw * depth) * pose.mirror
            v = v * pose.stretch_v - pose.pitch * depth
            x = max(0.0, min(max(x0 + u * cosine - v * sine, left), right))
            y = max(0.0, min(max(y0 + u * sine + v * cosine, top), bottom))
            at, across, down = start + int(y) * width + int(x), x - int(x), y - int(y)
            upper = atlas.pixels[at] * (1 - across) + atlas.pixels[at + 1] * across
            lower = atlas.pixels[at + width] * (1 - across) + atlas.pixels[at + width + 1] * across
            out[row, column] = upper * (1 - down) + lower * down


@kernel
def _texture(atlas: Atlas, side: int) -> np.ndarray:
    """A piece of some picture, upside down so that it holds no face to find."""
    start, height, width = atlas.octaves[np.random.randint(len(atlas.octaves)), 0]
    image = atlas.pixels[start : start + height * width].reshape(height, width)
    if min(height, width) <= side:
        return np.full((side, side), 128.0)
    y, x = np.random.randint(height - side), np.random.randint(width - side)
    return image[y : y + side, x : x + side][::-1].astype(np.float64)


@kernel
def _cover(
    patch: np.ndarray,
    pose: _Pose,
    cover: np.ndarray,
    ellipse: tuple[float, float, float, float],
    opacity: float,
    inside: bool,
) -> None:
    half = (len(patch) - 1) / 2
    for row in range(len(patch)):
        for column in range(len(patch)):
            u, v = _face_position(pose, column - half, row - half)
            radius = ((u - ellipse[0]) / ellipse[2]) ** 2 + ((v - ellipse[1]) / ellipse[3]) ** 2
            share = opacity * _ramp((1 - radius) * (4 if inside else -3))
            patch[row, column] += share * (cover[row, column] - patch[row, column])


@kernel
def _dress(atlas: Atlas, patch: np.ndarray, pose: _Pose, eyes: np.ndarray) -> None:
    side = len(patch)
    head = (0.0, uniform(-0.1, 0.05), uniform(0.5, 0.7), uniform(0.68, 0.9))
    chance = random()
    if chance < 0.2:
        _cover(patch, pose, _texture(atlas, side), head, 1.0, False)
    elif chance < 0.35:  # backlight, or dark skin against a pale wall
        bright = 255 - (255 - patch) * uniform(0.0, 0.8)
        patch *= uniform(0.12, 0.6)
        _cover(patch, pose, bright, head, 1.0, False)
    elif chance < 0.4:  # a reflection in a glass door
        patch += uniform(0.1, 0.35) * (_texture(atlas, side) - patch)
    if random() < 0.25:
        angle, radius = uniform(0, 2 * np.pi), uniform(0.15, 0.6)
        away = radius + uniform(0.02, 0.35)
        thing = (
            away * np.cos(angle),
            1.2 * away * np.sin(angle),
            radius,
            radius * uniform(0.7, 1.4),
        )
        _cover(patch, pose, _texture(atlas, side), thing, 1.0, True)
    if random() < 0.08 and not np.isnan(eyes[0]):
        lens, opacity = np.full((side, side), uniform(0, 40)), uniform(0.5, 1)
        radius = uniform(0.13, 0.2)
        for eye in (0, 2):
            _cover(
                patch, pose, lens, (eyes[eye], eyes[eye + 1], radius, 0.75 * radius), opacity, True
            )


@kernel
def _cast_shadows(patch: np.ndarray, pose: _Pose, points: np.ndarray, light: float) -> None:
    """Under a hard lamp the nose and the brows throw shadows. `light` is its side, -1 to 1."""
    shade, width = patch * uniform(0.05, 0.5), uniform(0.05, 0.16)
    nose_u, nose_v = points[4] - light * (0.05 + width), points[5] + uniform(-0.15, 0.08)
    _cover(patch, pose, shade, (nose_u, nose_v, width, uniform(0.08, 0.22)), 1.0, True)
    for eye in (0, 2):
        socket = (points[eye], points[eye + 1], uniform(0.1, 0.17), uniform(0.06, 0.11))
        _cover(patch, pose, shade, socket, random() ** 2, True)


@kernel
def _side_light(patch: np.ndarray, pose: _Pose, points: np.ndarray) -> None:
    angle = normal(0, 0.6) + np.pi * np.random.randint(2)
    softness, shade, edge = uniform(0.08, 0.7), uniform(0.06, 0.6), uniform(-0.15, 0.15)
    along_u, along_v, half = np.cos(angle), np.sin(angle), (len(patch) - 1) / 2
    if random() < 0.5 and not np.isnan(points[0]):
        _cast_shadows(patch, pose, points, along_u)
    for row in range(len(patch)):
        for column in range(len(patch)):
            u, v = _face_position(pose, column - half, row - half)
            lit = _ramp((u * along_u + v * along_v - edge) / softness)
            patch[row, column] *= shade + (1 - shade) * lit


@kernel
def _smear(patch: np.ndarray, length: float) -> np.ndarray:
    angle, last = uniform(0, np.pi), len(patch) - 1
    smeared = np.zeros_like(patch)
    for offset in np.linspace(-length / 2, length / 2, 7):
        across, down = round(offset * np.cos(angle)), round(offset * np.sin(angle))
        for row in range(len(patch)):
            source = patch[min(max(row + down, 0), last)]
            for column in range(len(patch)):
                smeared[row, column] += source[min(max(column + across, 0), last)] / 7
    return smeared


@kernel
def _expose(patch: np.ndarray, harsh: bool, grain: np.ndarray, out: np.ndarray) -> None:
    gain = np.exp(uniform(-1.6, 0.4)) if harsh and random() < 0.5 else uniform(0.7, 1.2)
    haze = uniform(0, 120) * max(0, 1 - gain) if random() < 0.3 else 0.0
    tone = haze + gain * 255 * np.linspace(0, 1, 33) ** np.exp(normal(0, 0.3))
    noise = uniform(0, 3) if random() < 0.5 else 0.0
    at = np.random.randint(len(grain) - patch.size)
    for row in range(len(patch)):
        for column in range(len(patch)):
            level = min(max(patch[row, column] / 8, 0.0), 31.99)
            knot = int(level)
            value = tone[knot] + (level - knot) * (tone[knot + 1] - tone[knot]) + noise * grain[at]
            out[row, column] = min(max(value + 0.5, 0), 255)
            at += 1


@kernel
def _random_pose(window: np.ndarray, face: float, jitter: Jitter, harsh: bool) -> _Pose:
    amount = uniform(0.1, 1) if jitter.tapered else 1.0
    step = np.exp(amount * uniform(-jitter.zoom, jitter.zoom)) / face
    mirror = 1.0 if random() < 0.5 else -1.0
    roll = normal(0, jitter.roll) * amount - (0.0 if jitter.upright else mirror * window[ROLL])
    yaw = uniform(-0.2, 0.2) if harsh and random() < 0.5 else 0.0
    pitch = uniform(-0.12, 0.22) if harsh and random() < 0.5 else 0.0
    wide = np.exp(normal(0, 0.05) + 0.35 * (abs(yaw) - abs(pitch)))
    u, v = amount * uniform(-jitter.shift, jitter.shift, 2)
    return _Pose(u, v, step * np.cos(roll), step * np.sin(roll), mirror, yaw, pitch, wide, 1 / wide)


@kernel
def render(
    atlas: Atlas,
    pictures: np.ndarray,
    windows: np.ndarray,
    side: int,
    face: float,
    jitter: Jitter,
    grain: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Patches in which a face is `face` pixels in size, and the corrections that they need."""
    np.random.seed(seed)
    patches = np.empty((len(windows), side, side), np.uint8)
    targets = np.zeros((len(windows), COLUMNS), np.float32)
    for index, window in enumerate(windows):
        harsh, target = random() < 0.5, targets[index]
        pose = _random_pose(window, face, jitter, harsh)
        points = np.empty(10)
        for point in range(5):
            at = LANDMARKS + 2 * (point if pose.mirror > 0 else (1, 0, 2, 4, 3)[point])
            u, v = _shown_at(pose, window, window[at], window[at + 1])
            x, y = _patch_position(pose, u, v)
            points[2 * point], points[2 * point + 1] = u, v
            target[LANDMARKS + 2 * point], target[LANDMARKS + 2 * point + 1] = x / face, y / face
        x, y = _patch_position(pose, 0.2 * pose.yaw, 0.4 * pose.pitch)
        target[X], target[Y] = x / face, y / face
        target[SIZE] = -np.log(np.hypot(pose.cosine, pose.sine) * face)
        target[ROLL] = -np.arctan2(pose.sine, pose.cosine)
        target[ASPECT] = np.log(max(window[ASPECT], 0.1) * pose.stretch_u / pose.stretch_v)

        patch = np.empty((side, side))
        _draw(atlas, pictures[index], window, pose, harsh, patch)
        if harsh:
            _dress(atlas, patch, pose, points)
            if random() < 0.2:
                patch = _smear(patch, face * uniform(0.05, 0.25))
        if random() < 0.18:
            _side_light(patch, pose, points)
        _expose(patch, harsh, grain, patches[index])
    return patches, targets
