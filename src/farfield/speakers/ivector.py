"""The total variability model and its EM (thesis 2.3).

Dimensions: U utterances, C components, F features, R i-vector values, P = R(R + 1)/2.
Statistics arrive centred and whitened, so the UBM's means and covariances drop out of every
formula. Symmetric matrices are packed into P values, which turns the sums over components and
over utterances into single matrix products.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from farfield.types import Real

_BATCH = 256
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class TotalVariability:
    """(C, F, R) float32 loadings: the whitened T matrix."""

    loadings: Real

    @classmethod
    def random(
        cls, components: int, dims: int, rank: int, rng: np.random.Generator
    ) -> "TotalVariability":
        return cls(rng.standard_normal((components, dims, rank), np.float32) * (0.2 / rank**0.5))

    @property
    def rank(self) -> int:
        return self.loadings.shape[2]

    @property
    def is_large(self) -> bool:
        """Whether a (C, P) table is too big to build for one i-vector, or to send to workers."""
        return len(self.loadings) * self.rank**2 // 2 > 1 << 25

    @property
    def _flat(self) -> Real:
        return self.loadings.reshape(-1, self.rank)

    @cached_property
    def _grams(self) -> Real:
        """(C, P): each component's TᵀT."""
        grams = np.empty((len(self.loadings), self.rank * (self.rank + 1) // 2), np.float32)
        for gram, loading in zip(grams, self.loadings):
            gram[:] = lapack.strttf((loading.T @ loading).T)[0]
        return grams

    def _factors(self, counts: Real) -> Real:
        """(U, P) Cholesky factors of the precisions L of equation 2.13."""
        packed = counts.astype(np.float32, copy=False) @ self._grams
        packed += _packed_identity(self.rank)
        for row in packed:
            lapack.spftrf(self.rank, row, overwrite_a=True)
        return packed

    def _solve(self, factors: Real, linear: Real) -> Real:
        solve = lapack.spftrs
        return np.array([solve(self.rank, f, b[:, None])[0][:, 0] for f, b in zip(factors, linear)])

    def _linear(self, first: Real) -> Real:
        return first.reshape(len(first), -1).astype(np.float32, copy=False) @ self._flat

    def extract(self, counts: Real, first: Real) -> Real:
        """(U, R) i-vectors from (U, C) counts and (U, C, F) first-order statistics."""
        parts = [np.zeros((0, self.rank), np.float32)]
        for start in range(0, len(counts), _BATCH):
            batch = slice(start, start + _BATCH)
            parts.append(self._solve(self._factors(counts[batch]), self._linear(first[batch])))
        return np.concatenate(parts)

    def extract_one(self, counts: Real, first: Real) -> Real:
        """(R,) i-vector by conjugate gradients, which never build the (C, P) table."""
        # A component at a time: those that no frame reached are never read, and the others are
        # still in the cache for the second product.
        active = [(np.float32(counts[c]), self.loadings[c], c) for c in np.flatnonzero(counts)]
        residual: Real = np.zeros(self.rank, np.float32)
        for _, loading, component in active:
            residual += first[component] @ loading
        ivector, direction = np.zeros_like(residual), residual.copy()
        size = start = residual @ residual
        for _ in range(self.rank):
            if size <= _TOLERANCE**2 * start:
                break
            image = direction.copy()
            for count, loading, _ in active:
                image += (count * (loading @ direction)) @ loading
            step = size / (direction @ image)
            ivector += step * direction
            residual -= step * image
            size, previous = residual @ residual, size
            direction = residual + size / previous * direction
        return ivector


def _packed_identity(rank: int) -> Real:
    return lapack.strttf(np.eye(rank, dtype=np.float32))[0]


def _unpacked(packed: Real, rank: int) -> Real:
    upper = np.triu(lapack.dtfttr(rank, packed)[0])
    return upper + np.triu(upper, 1).T


@dataclass(eq=False)
class IvectorStatistics:
    """Sums over utterances.

    Attributes:
        weighted_second: (C, P) Σ N E[φφᵀ].
        cross: (C·F, R) Σ f E[φ]ᵀ.
        second: (P,) Σ E[φφᵀ].
        log_likelihood: Up to a term that does not depend on T.
    """

    weighted_second: Real
    cross: Real
    second: Real
    utterances: int = 0
    log_likelihood: float = 0.0

    @classmethod
    def empty(cls, model: TotalVariability) -> "IvectorStatistics":
        packed = model.rank * (model.rank + 1) // 2
        shapes = (len(model.loadings), packed), model._flat.shape, packed
        return cls(np.zeros(shapes[0]), np.zeros(shapes[1]), np.zeros(shapes[2]))

    def gather(self, model: TotalVariability, counts: Real, first: Real) -> None:
        """The E step for a batch of utterances, added to these sums."""
        counts = counts.astype(np.float32, copy=False)
        first = first.reshape(len(first), -1).astype(np.float32, copy=False)
        moments, linear = model._factors(counts), model._linear(first)
        ivectors = model._solve(moments, linear)
        diagonal = np.flatnonzero(_packed_identity(model.rank))
        self.log_likelihood += np.sum(ivectors * linear, dtype=float) / 2
        self.log_likelihood -= np.log(moments[:, diagonal]).sum(dtype=float)
        for row, ivector in zip(moments, ivectors):
            lapack.spftri(model.rank, row, overwrite_a=True)
            lapack.ssfrk(model.rank, 1, 1, ivector[:, None], 1, row, overwrite_c=True)
        for start in range(0, counts.shape[1], _BATCH):  # in slices, to keep the temporary small
            part = slice(start, start + _BATCH)
            self.weighted_second[part] += counts[:, part].T @ moments
        self.cross += first.T @ ivectors
        self.second += moments.sum(axis=0, dtype=float)
        self.utterances += len(counts)

    def __add__(self, other: "IvectorStatistics") -> "IvectorStatistics":
        return IvectorStatistics(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values()))
        )


def update_total_variability(
    model: TotalVariability, statistics: IvectorStatistics
) -> TotalVariability:
    """The M step, then the minimum-divergence step, which makes the i-vectors' prior white."""
    rank = model.rank
    loadings = model.loadings.copy()
    crosses = statistics.cross.reshape(loadings.shape)
    for loading, second, cross in zip(loadings, statistics.weighted_second, crosses):
        factor, failed = lapack.dpftrf(rank, second)
        if not failed:  # a component that no frame reached keeps what it had
            loading[:] = lapack.dpftrs(rank, factor, cross.T)[0].T
    prior = np.linalg.cholesky(_unpacked(statistics.second, rank) / statistics.utterances)
    return TotalVariability(
        (loadings.reshape(-1, rank) @ prior.astype(np.float32)).reshape(loadings.shape)
    )
