from itertools import islice

import numpy as np
import pytest

from watchd.numerics.clustering import choose_clusters, competitive_seeds
from watchd.numerics.ppca import PPCA, em_steps


def samples(seed):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(300, 4)) * [9, 6, 4, 3]
    return latent @ np.linalg.qr(rng.normal(size=(12, 4)))[0].T + rng.normal(size=(300, 12)) + 5


@pytest.mark.parametrize("seed", range(5))
def test_the_likelihood_never_falls(seed):
    centred = samples(seed) - samples(seed).mean(axis=0)
    likelihoods = []
    for loadings, noise in islice(em_steps(centred, 3, seed), 60):
        model = loadings @ loadings.T + noise * np.eye(12)
        fit = np.trace(np.linalg.solve(model, np.cov(centred.T, bias=True)))
        likelihoods.append(-np.linalg.slogdet(model)[1] - fit)
    assert np.diff(likelihoods).min() > -1e-9
    assert likelihoods[-1] > likelihoods[0] + 0.1


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_equals_the_closed_form(seed):
    data = samples(seed)
    values, vectors = np.linalg.eigh(np.cov(data.T, bias=True))
    noise = values[:-4].mean()
    spread = vectors[:, -4:] * (values[-4:] - noise) @ vectors[:, -4:].T
    model = PPCA.fit(data, 4)
    assert model.noise == pytest.approx(noise, rel=1e-4)
    assert model.loadings @ model.loadings.T == pytest.approx(spread, abs=0.02)
    offsets = data - model.mean
    distances = (offsets @ np.linalg.inv(spread + noise * np.eye(12)) * offsets).sum(axis=1)
    assert model.mahalanobis(data) == pytest.approx(distances, rel=0.01)
    assert (model.whiten(offsets) ** 2).sum(axis=1) == pytest.approx(distances, rel=0.01)


def test_flat_data_fits_and_bad_data_is_refused():
    assert np.isfinite(PPCA.fit(np.ones((5, 6)), 3).log_likelihood(np.ones((1, 6)))).all()
    with pytest.raises(ValueError, match="finite"):
        PPCA.fit(np.full((5, 6), np.nan), 2)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_j_finds_the_number_of_clusters(count):
    rng = np.random.default_rng(count)
    truth = np.repeat(np.arange(count), 150)
    points = 14 * np.eye(5)[truth] + rng.normal(size=(len(truth), 5))
    labels, separations = choose_clusters(points, range(2, 6), rng)
    assert max(separations, key=separations.get) == count
    assert len(set(zip(labels, truth, strict=True))) == count


def test_no_seed_is_left_idle():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 3))
    seeds = competitive_seeds(points, 6, rng)
    nearest = np.linalg.norm(points[:, None] - seeds, axis=2).argmin(axis=1)
    assert np.bincount(nearest, minlength=6).min() > 50
