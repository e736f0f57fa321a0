"""Stacks of template layers in 16-bit fixed point.

One kernel serves the coarse scan, the matcher's projections and the verifier.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .jit import kernel
from .lanes import (
    LANES,
    add_pair_products,
    has_wide_registers,
    load_sums,
    load_weights,
    store_scaled,
)

__all__ = ["ONE", "Layer", "Network", "multiply_adds", "pack", "run"]

ONE = 256  # the int16 value that stands for 1.0 in inputs and outputs
_WEIGHT_BITS = 12
_TILE = 6  # positions at once: their sums, the weights and one input fill AVX2's 16 registers


class Layer(NamedTuple):
    weights: np.ndarray  # (outputs, side, side, inputs)
    bias: np.ndarray  # (outputs,)
    stride: int


class Network(NamedTuple):
    """Layers packed for `run`. Each but the last is rectified."""

    weights: np.ndarray
    biases: np.ndarray
    layout: np.ndarray  # a row a layer: side, stride, outputs, first weight, first bias


def pack(layers: Sequence[Layer]) -> Network:
    """Quantise layers. Outputs are padded with zeros to a multiple of 16."""
    weights: list[np.ndarray] = []
    biases: list[np.ndarray] = []
    layout = []
    for layer in layers:
        outputs, side, _, inputs = layer.weights.shape
        scaled = np.rint(layer.weights.astype(np.float64) * 2**_WEIGHT_BITS).reshape(outputs, -1)
        if side * inputs % 2 or np.abs(scaled).max() > 32767:
            raise ValueError("a layer needs rows of even length and weights under 8")
        padding = -outputs % LANES
        starts = sum(map(len, weights)), sum(map(len, biases))
        layout.append((side, layer.stride, outputs + padding, *starts))
        blocks = np.pad(scaled, ((0, padding), (0, 0))).reshape(-1, LANES, scaled.shape[1] // 2, 2)
        weights.append(blocks.transpose(0, 2, 1, 3).ravel())
        # The extra half turns the kernel's shift into rounding.
        bias = np.pad(layer.bias.astype(np.float64), (0, padding)) * ONE + 0.5
        biases.append(np.rint(bias * 2**_WEIGHT_BITS))
    return Network(
        np.concatenate(weights).astype(np.int16),
        np.concatenate(biases).astype(np.int32),
        np.array(layout, np.int64),
    )


def multiply_adds(network: Network, shape: tuple[int, int, int]) -> int:
    """The work of `run` on one input of (height, width, channels)."""
    height, width, inputs = shape
    total = 0
    for side, stride, outputs, _, _ in network.layout.tolist():
        height, width = (height - side) // stride + 1, (width - side) // stride + 1
        total += height * width * side * side * inputs * outputs
        inputs = outputs
    return total


@kernel
def _sweep(
    bias: Any,
    weights: np.ndarray,
    places: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
    outputs: int,
    floor: int,
) -> None:
    """As many templates as `bias` has lanes, at every position."""
    pixels, corners, pairs = places
    for tile in range(0, len(corners) - _TILE, _TILE):
        a = b = c = d = e = f = bias
        at_a, at_b, at_c = corners[tile], corners[tile + 1], corners[tile + 2]
        at_d, at_e, at_f = corners[tile + 3], corners[tile + 4], corners[tile + 5]
        for index in range(len(pairs)):
            pair = pairs[index]
            template = load_weights(bias, weights, index * 2 * LANES, len(pairs) * 2 * LANES)
            a = add_pair_products(a, template, pixels, at_a + pair)
            b = add_pair_products(b, template, pixels, at_b + pair)
            c = add_pair_products(c, template, pixels, at_c + pair)
            d = add_pair_products(d, template, pixels, at_d + pair)
            e = add_pair_products(e, template, pixels, at_e + pair)
            f = add_pair_products(f, template, pixels, at_f + pair)
        at = tile * outputs
        store_scaled(out, at, a, _WEIGHT_BITS, floor)
        store_scaled(out, at + outputs, b, _WEIGHT_BITS, floor)
        store_scaled(out, at + 2 * outputs, c, _WEIGHT_BITS, floor)
        store_scaled(out, at + 3 * outputs, d, _WEIGHT_BITS, floor)
        store_scaled(out, at + 4 * outputs, e, _WEIGHT_BITS, floor)
        store_scaled(out, at + 5 * outputs, f, _WEIGHT_BITS, floor)


@kernel
def _correlate(images: np.ndarray, network: Network, layer: int, floor: int) -> np.ndarray:
    side, stride, outputs, first_weight, first_bias = network.layout[layer]
    count, height, width, inputs = images.shape
    rows, columns = max(0, (height - side) // stride + 1), max(0, (width - side) // stride + 1)
    positions = count * rows * columns
    # Spare positions let the last tile be written whole.
    out = np.empty((positions + _TILE) * outputs, np.int16)
    corners = np.zeros(positions + _TILE, np.int64)
    at = 0
    for image in range(count):
        for row in range(rows):
            for column in range(columns):
                corners[at] = ((image * height + row * stride) * width + column * stride) * inputs
                at += 1
    pairs = np.empty(side * side * inputs // 2, np.int64)
    at = 0
    for row in range(side):
        for pair in range(0, side * inputs, 2):
            pairs[at] = row * width * inputs + pair
            at += 1

    places, lane = (images.reshape(-1), corners, pairs), 0
    while lane < outputs:
        weights = network.weights[first_weight + lane * 2 * len(pairs) :]
        if has_wide_registers() and lane + 2 * LANES <= outputs:
            wide = load_sums(network.biases, first_bias + lane, 2)
            _sweep(wide, weights, places, out[lane:], outputs, floor)
            lane += 2 * LANES
        else:
            narrow = load_sums(network.biases, first_bias + lane, 1)
            _sweep(narrow, weights, places, out[lane:], outputs, floor)
            lane += LANES
    return out[: positions * outputs].reshape(count, rows, columns, outputs)


@kernel
def run(network: Network, images: np.ndarray) -> np.ndarray:
    """Apply every layer, without padding, to int16 images (count, height, width, channels)."""
    last = len(network.layout) - 1
    for layer in range(last + 1):
        images = _correlate(images, network, layer, -32768 if layer == last else 0)
    return images
