import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from farfield.speakers import Gmm, GmmStatistics, fit_gmm, update_gmm
from farfield.speakers.gmm import with_full_covariances


def planted(rng, full):
    means = np.array([[0, 0, 0], [6, 0, 1], [0, 7, -3.0]])
    mixing = rng.normal(0, 0.3, (3, 3, 3)) * full + np.eye(3) * rng.uniform(0.6, 1.2, (3, 1, 3))
    chosen = rng.choice(3, 30_000, p=[0.2, 0.3, 0.5])
    frames = means[chosen] + (mixing[chosen] @ rng.standard_normal((30_000, 3, 1)))[..., 0]
    gmm = Gmm(np.array([0.2, 0.3, 0.5]), means, mixing @ mixing.mT)
    return gmm if full else Gmm(gmm.weights, means, gmm.variances), frames.astype(np.float32)


@pytest.mark.parametrize("full", [False, True])
def test_posteriors_equal_the_plain_density(rng, full):
    gmm, frames = planted(rng, full)
    parts = zip(gmm.weights, gmm.means, gmm.covariances)
    plain = np.array([np.log(w) + multivariate_normal(m, c).logpdf(frames) for w, m, c in parts]).T
    shares, likelihoods = gmm.posteriors(frames)
    assert np.allclose(shares.toarray(), softmax(plain, axis=1), atol=1e-3)
    assert np.allclose(likelihoods, logsumexp(plain, axis=1), atol=1e-3)


@pytest.mark.parametrize("full", [False, True])
def test_em_recovers_a_planted_mixture_and_never_loses_likelihood(rng, full):
    truth, frames = planted(rng, full)
    gmm, likelihoods = fit_gmm(frames, 3, passes=(8, 8)), []
    gmm = with_full_covariances(gmm) if full else gmm
    for _ in range(25):
        statistics = GmmStatistics.gather(gmm, frames[:9000]) + GmmStatistics.gather(
            gmm, frames[9000:]
        )
        likelihoods.append(statistics.log_likelihood / len(frames))
        gmm = update_gmm(gmm, statistics)
    order = np.argsort(gmm.weights)
    assert np.diff(likelihoods).min() > -1e-6
    assert np.allclose(gmm.weights[order], truth.weights, atol=0.01)
    assert np.allclose(gmm.means[order], truth.means, atol=0.05)
    assert np.allclose(gmm.covariances[order], truth.covariances, atol=0.08)


def test_large_values_and_a_starved_component_do_no_harm(rng):
    frames = (1e5 + rng.standard_normal((5000, 2))).astype(np.float32)
    gmm = Gmm(np.array([0.999, 0.001]), np.array([[1e5, 1e5], [1e5, 1e5 + 500]]), np.ones((2, 2)))
    for _ in range(5):
        gmm = update_gmm(gmm, GmmStatistics.gather(gmm, frames))
    assert gmm.weights.min() > 0.2
    assert ((gmm.covariances > 0.3) & (gmm.covariances < 1.5)).all()
