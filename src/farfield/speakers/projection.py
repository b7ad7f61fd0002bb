"""Preparing embeddings for scoring: centring, length normalisation and LDA.

Dimensions: N vectors, S speakers, D values.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from farfield.errors import FarfieldError
from farfield.types import Index, Real


def unit_length(vectors: Real) -> Real:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def matrix_power(matrix: Real, power: float) -> Real:
    """A symmetric matrix to a power, with its null space left out."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > values[-1] * 1e-9
    return (vectors[:, kept] * values[kept] ** power) @ vectors[:, kept].T


def diagonalize(between: Real, within: Real) -> tuple[Real, Real]:
    """Axes (D, rank) on which `within` is white, and `between` along each, largest first."""
    values, vectors = np.linalg.eigh(within)
    kept = values > values[-1] * 1e-9
    whitener = vectors[:, kept] / np.sqrt(values[kept])
    spreads, axes = np.linalg.eigh(whitener.T @ between @ whitener)
    return whitener @ axes[:, ::-1], np.maximum(spreads[::-1], 0)


@dataclass(frozen=True, eq=False)
class SpeakerStatistics:
    """All that LDA and PLDA need: (S,) counts, (S, D) sums, and the (D, D) sum of squares."""

    counts: Real
    sums: Real
    squares: Real

    @classmethod
    def gather(cls, vectors: Real, speakers: Index) -> "SpeakerStatistics":
        _, labels, counts = np.unique(speakers, return_inverse=True, return_counts=True)
        if len(counts) < 2 or counts.max() < 2:
            raise FarfieldError("training needs two speakers or more, and one who speaks twice")
        vectors = vectors.astype(float)
        membership = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        return cls(counts.astype(float), membership @ vectors, vectors.T @ vectors)

    def __add__(self, other: "SpeakerStatistics") -> "SpeakerStatistics":
        """Joined with the statistics of other speakers."""
        counts, sums = np.r_[self.counts, other.counts], np.r_[self.sums, other.sums]
        return SpeakerStatistics(counts, sums, self.squares + other.squares)

    @property
    def mean(self) -> Real:
        return self.sums.sum(axis=0) / self.counts.sum()

    @property
    def within(self) -> Real:
        scatter = self.squares - self.sums.T @ (self.sums / self.counts[:, None])
        return scatter / (self.counts.sum() - len(self.counts))

    @property
    def between(self) -> Real:
        centres = self.sums / self.counts[:, None] - self.mean
        return centres.T @ centres / len(centres)


@dataclass(frozen=True, eq=False)
class Projection:
    """Unit length, less the (D,) mean, onto (D, K) axes, and unit length again."""

    mean: Real
    axes: Real

    @classmethod
    def identity(cls, dims: int) -> "Projection":
        return cls(np.zeros(dims), np.eye(dims))

    @classmethod
    def lda(cls, vectors: Real, speakers: Index, dims: int, *, shrinkage: float) -> "Projection":
        """The `dims` axes that part speakers best, or as many as the data's rank allows.

        `shrinkage` pulls the within-speaker covariance towards a sphere, since few speakers in
        few sessions show only some of the ways in which a voice varies.
        """
        statistics = SpeakerStatistics.gather(unit_length(vectors), speakers)
        within = statistics.within
        within = within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))
        axes, _ = diagonalize(statistics.between, within)
        return cls(statistics.mean, axes[:, : min(dims, len(statistics.counts) - 1)])

    def __call__(self, vectors: Real) -> Real:
        return unit_length((unit_length(vectors) - self.mean) @ self.axes)
