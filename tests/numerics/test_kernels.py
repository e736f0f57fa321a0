"""Each kernel against its NumPy statement."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from watchd.detection import matcher
from watchd.detection.pyramid import build_pyramid, octave_for, sample
from watchd.detection.windows import COLUMNS, LOGIT, suppress
from watchd.numerics import network, normalise
from watchd.numerics.network import ONE, Layer
from watchd.numerics.ppca import PPCA


@pytest.fixture(params=range(12))
def rng(request):
    return np.random.default_rng(request.param)


def patch(rng, least=1):
    shape = rng.integers(least, 40, 2)
    flat = rng.random() < 0.2
    return np.full(shape, 77, np.uint8) if flat else rng.integers(0, 256, shape, np.uint8)


def test_the_plane_is_the_least_squares_one(rng):
    image = patch(rng)
    rows, columns = np.indices(image.shape).reshape(2, -1)
    design = np.column_stack([np.ones(image.size), rows, columns])
    expected = image.ravel() - design @ np.linalg.lstsq(design, image.ravel())[0]
    assert normalise.remove_plane(image).ravel() == pytest.approx(expected, abs=1e-3)


def test_equalising_gives_middle_ranks(rng):
    residual = rng.integers(-90, 90, patch(rng).shape).astype(np.float32)
    out = np.empty(residual.shape, np.int16)
    normalise.equalise(residual, out)
    ranks = np.sign(residual.reshape(-1, 1) - residual.ravel()).mean(axis=1)
    assert out.ravel() == pytest.approx(ranks * ONE * 3**0.5, abs=1)


def test_local_contrast(rng):
    image = patch(rng, least=7)
    boxes = sliding_window_view(image.astype(float), (7, 7))
    expected = (boxes[..., 3, 3] - boxes.mean((2, 3))) / np.sqrt(boxes.var((2, 3)) + 2.5**2)
    out = np.empty(expected.shape, np.int16)
    normalise.local_contrast(image, out)
    assert out == pytest.approx(expected * ONE, abs=1.1)


def test_a_network_is_exact_in_fixed_point(rng):
    images = rng.integers(-500, 500, (rng.integers(1, 4), *rng.integers(9, 30, 2), 2), np.int16)
    layers, expected = [], images.astype(np.int64)
    for outputs, floor in ((16 * rng.integers(1, 5), 0), (rng.integers(1, 40), -32768)):
        side, stride = rng.integers(1, 4), rng.integers(1, 3)
        weights = rng.integers(-900, 900, (outputs, side, side, expected.shape[3]))
        bias = rng.integers(-99, 99, outputs)
        layers.append(Layer(weights / 4096, bias / ONE, stride))
        views = sliding_window_view(expected, (side, side), (1, 2))[:, ::stride, ::stride]
        sums = np.einsum("nyxcij,oijc->nyxo", views, weights) + 2048
        expected = ((sums >> 12) + bias).clip(floor, 32767)
    assert np.array_equal(network.run(network.pack(layers), images)[..., :outputs], expected)


def test_an_image_smaller_than_a_template_gives_nothing():
    packed = network.pack([Layer(np.ones((16, 4, 4, 2)), np.zeros(16), 1)])
    assert network.run(packed, np.zeros((1, 3, 9, 2), np.int16)).size == 0


@pytest.mark.parametrize("rolled", [False, True])
def test_sampling_is_bilinear_and_repeats_the_edges(rng, rolled):
    pyramid, out = build_pyramid(patch(rng)), np.empty(rng.integers(1, 20, 2), np.uint8)
    (x, y), step, roll = rng.uniform(-20, 60, 2), rng.uniform(0.2, 5), rolled * rng.normal()
    sample(pyramid, x, y, step, roll, out)
    octave = octave_for(step, len(pyramid.octaves))
    start, height, width = pyramid.octaves[octave]
    image = pyramid.pixels[start : start + height * width].reshape(height, width)
    down, across = np.indices(out.shape) - (np.array(out.shape)[:, None, None] - 1) / 2
    points = (x + 1j * y + (across + 1j * down) * step * np.exp(1j * roll)) / 2**octave - 0.5 - 0.5j

    def weights(positions, length):
        return (1 - abs(positions.clip(0, length - 1)[..., None] - np.arange(length))).clip(0)

    rows, columns = weights(points.imag, height), weights(points.real, width)
    assert out == pytest.approx(np.einsum("ijy,yx,ijx->ij", rows, image, columns), abs=2.6)


def test_the_matcher_is_a_likelihood_ratio(rng):
    def template():
        data = rng.normal(size=(60, 20)) @ rng.normal(size=(20, matcher.PIXELS)) / 6
        return PPCA.fit(data + rng.normal(size=data.shape) * 0.8, matcher.COMPONENTS)

    faces, others = [template(), template()], [template()]
    vectors = np.pad(rng.integers(-400, 400, (7, matcher.PIXELS), np.int16), ((0, 0), (0, 1)))
    face, other = (
        np.max([model.log_likelihood(vectors[:, :-1] / ONE) for model in models], axis=0)
        for models in (faces, others)
    )
    found = matcher.match(matcher.pack_templates(faces, others), vectors)
    assert found == pytest.approx(face - other, abs=0.3)


def test_suppression_is_greedy(rng):
    windows = rng.uniform(10, 60, (rng.integers(0, 40), COLUMNS))
    kept = []
    for window in windows[np.argsort(-windows[:, LOGIT])]:

        def repeats(better, own=window):
            low = np.maximum(own[:2] - own[2] / 2, better[:2] - better[2] / 2)
            high = np.minimum(own[:2] + own[2] / 2, better[:2] + better[2] / 2)
            shared, areas = (high - low).clip(0).prod(), (own[2] ** 2, better[2] ** 2)
            return shared > min(0.4 * (sum(areas) - shared), 0.7 * min(areas))

        if not any(map(repeats, kept)):
            kept.append(window)
    assert np.array_equal(suppress(windows, 0.4, 0.7, 5), np.reshape(kept[:5], (-1, COLUMNS)))
