"""Probabilistic LDA (thesis 2.4): x = μ + Vy + residual, trained by EM, scored in closed form.

Dimensions: N vectors, S speakers, D values, K speaker factors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farfield.speakers.projection import SpeakerStatistics, diagonalize
from farfield.types import Real


@dataclass(frozen=True, eq=False)
class Plda:
    """The (D,) mean, and the (D, D) covariances between speakers (VVᵀ) and within one."""

    mean: Real
    between: Real
    within: Real

    @cached_property
    def _diagonal(self) -> tuple[Real, Real]:
        return diagonalize(self.between, self.within)

    def enrolment_terms(self, means: Real, counts: Real) -> Real:
        """(S, 2D + 1) for speakers known by the mean of so many vectors.

        Their product with `test_terms` is the log-likelihood ratio of equation 2.24.
        """
        axes, spread = self._diagonal
        doubt = spread / (counts[:, None] * spread + 1)
        expected, variance = counts[:, None] * doubt * ((means - self.mean) @ axes), 1 + doubt
        constant = (np.log((1 + spread) / variance) - expected**2 / variance).sum(axis=1) / 2
        return np.column_stack(
            [expected / variance, (1 / (1 + spread) - 1 / variance) / 2, constant]
        )

    def test_terms(self, vectors: Real) -> Real:
        """(N, 2D + 1)."""
        white = (vectors - self.mean) @ self._diagonal[0]
        return np.column_stack([white, white**2, np.ones(len(white))])

    def blended(self, other: "Plda", share: float) -> "Plda":
        """Interpolated: `share` of the other model, the rest of this one."""
        mine, theirs = (
            (self.mean, self.between, self.within),
            (other.mean, other.between, other.within),
        )
        return Plda(*((1 - share) * a + share * b for a, b in zip(mine, theirs)))


def fit_plda(
    statistics: SpeakerStatistics,
    *,
    rank: int | None = None,
    channel_rank: int | None = None,
    passes: int = 10,
) -> Plda:
    """Train by EM from the sample covariances.

    Args:
        rank: Speaker factors. By default as many as the data has.
        channel_rank: If given, the residual is equation 2.17's UUᵀ + D⁻¹ with so many channel
            factors. Otherwise it is a full covariance.
    """
    counts, mean, total = statistics.counts, statistics.mean, statistics.counts.sum()
    sums = statistics.sums - counts[:, None] * mean
    squares = statistics.squares - total * np.outer(mean, mean)
    floor = 1e-6 * np.trace(squares) / total / len(mean) * np.eye(len(mean))
    speakers = _main_axes(statistics.between, min(rank or len(mean), len(counts) - 1))
    within = statistics.within + floor
    if channel_rank is not None:
        channels = _main_axes(within, channel_rank) * 0.9
        within = channels @ channels.T + np.diag(np.diag(within - channels @ channels.T))

    for _ in range(passes):
        # On these axes every speaker's posterior precision is diagonal, whatever their count.
        weighted = np.linalg.solve(within, speakers)
        gains, axes = np.linalg.eigh(speakers.T @ weighted)
        doubts = 1 / (1 + counts[:, None] * gains)
        factors = sums @ weighted @ axes * doubts
        second = (factors.T * counts) @ factors + np.diag(counts @ doubts)
        cross = sums.T @ factors

        speakers = np.linalg.solve(second, cross.T).T
        residual = (squares - speakers @ cross.T) / total
        residual = (residual + residual.T) / 2 + floor
        if channel_rank is None:
            within = residual
        else:
            channels, within = _factor_analysis_step(residual, channels, within)
        prior = (factors.T @ factors + np.diag(doubts.sum(axis=0))) / len(counts)
        speakers = speakers @ np.linalg.cholesky(prior)  # minimum divergence
    return Plda(mean, speakers @ speakers.T, within)


def _main_axes(covariance: Real, count: int) -> Real:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :count]


def _factor_analysis_step(residual: Real, channels: Real, within: Real) -> tuple[Real, Real]:
    """One EM step of U, and of UUᵀ + D⁻¹, towards a sample covariance."""
    regression = np.linalg.solve(within, channels)
    cross = residual @ regression
    second = np.eye(channels.shape[1]) - regression.T @ channels + regression.T @ cross
    channels = np.linalg.solve(second, cross.T).T
    return channels, channels @ channels.T + np.diag(np.diag(residual - channels @ cross.T))
