"""Gaussian mixtures and their EM (thesis 2.2).

Dimensions: T frames, C components, F features.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from farfield.types import Index, Real

BEAM = 9.0  # components this many nats under a frame's best get no share of it
_BLOCK_VALUES = 1 << 18  # scores at a time: they then stay in the cache for the passes over them
_FULL_CANDIDATES = 20


@dataclass(frozen=True, eq=False)
class Gmm:
    """(C,) weights, (C, F) means, and (C, F) variances or (C, F, F) covariances."""

    weights: Real
    means: Real
    covariances: Real

    @property
    def full(self) -> bool:
        return self.covariances.ndim == 3

    @property
    def variances(self) -> Real:
        return np.einsum("cff->cf", self.covariances) if self.full else self.covariances

    @cached_property
    def centre(self) -> Real:
        """Frames are taken relative to this, so that float32 holds whatever their offset."""
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def whiteners(self) -> Real:
        """(C, F, F) W for which (x − μ)W is white; (C, F) scales if the model is diagonal."""
        if not self.full:
            return (1 / np.sqrt(self.covariances)).astype(np.float32)
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).mT.astype(np.float32, order="C")

    @cached_property
    def _diagonal_form(self) -> Real:
        """(2F + 1, C), which takes [x, x², 1] to every component's weighted log density."""
        means, precisions = self.means - self.centre, 1 / self.variances
        constant = (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(axis=1) / 2
        rows = [(means * precisions).T, -precisions.T / 2, constant + np.log(self.weights)]
        return np.vstack(rows).astype(np.float32, order="C")

    def posteriors(self, features: Real, *, beam: float = BEAM) -> tuple[csr_array, Real]:
        """Sparse (T, C) posteriors of (T, F) features, and each frame's log-likelihood."""
        count, components = len(features), len(self.weights)
        if not count:
            return csr_array((0, components), dtype=np.float32), np.zeros(0)
        places, scores = map(np.concatenate, zip(*self._candidates(features, beam)))
        frames, chosen = np.divmod(places, components)
        if self.full:
            scores = self._full_scores(features, frames, chosen)
        starts = np.searchsorted(frames, np.arange(count + 1))
        best = np.maximum.reduceat(scores, starts[:-1])
        shares = np.exp(scores - best[frames])
        totals = np.add.reduceat(shares, starts[:-1])
        sparse = csr_array((shares / totals[frames], chosen, starts), (count, components))
        return sparse, best.astype(float) + np.log(totals)

    def log_likelihoods(self, features: Real) -> Real:
        """(T,) of (T, F) features. Every component counts, which is fastest when they are few."""
        if self.full:
            return self.posteriors(features)[1]
        found = np.empty(len(features))
        for first, scores in self._diagonal_scores(features):
            best = scores.max(axis=1, keepdims=True)
            np.exp(np.maximum(np.subtract(scores, best, out=scores), -80, out=scores), out=scores)
            found[first : first + len(scores)] = best[:, 0] + np.log(np.einsum("tc->t", scores))
        return found

    def _diagonal_scores(self, features: Real) -> Iterator[tuple[int, Real]]:
        """Each block's first frame, and its (frames, C) weighted log densities in one buffer."""
        dims, components = features.shape[1], len(self.weights)
        size = max(_BLOCK_VALUES // components, 256)
        powers = np.ones((min(size, len(features)), 2 * dims + 1), np.float32)
        buffer = np.empty((len(powers), components), np.float32)
        for first in range(0, len(features), size):
            block = features[first : first + size]
            rows, scores = powers[: len(block)], buffer[: len(block)]
            np.square(np.subtract(block, self.centre, out=rows[:, :dims]), out=rows[:, dims:-1])
            yield first, np.matmul(rows, self._diagonal_form, out=scores)

    def _candidates(self, features: Real, beam: float) -> Iterator[tuple[Index, Real]]:
        """Flat places in (T, C), and scores, of the components that matter to each frame."""
        components = len(self.weights)
        for first, scores in self._diagonal_scores(features):
            if self.full:  # the diagonal only preselects, so its beam would be too narrow
                rank = max(components - _FULL_CANDIDATES, 0)
                least = np.partition(scores, rank, axis=1)[:, rank]
            else:
                least = scores.max(axis=1) - np.float32(beam)
            places = np.flatnonzero(scores >= least[:, None])
            yield places + first * components, scores.take(places)

    def _full_scores(self, features: Real, frames: Index, chosen: Index) -> Real:
        """Grouping by component turns the work into one product with each whitener."""
        log_scales = np.log(np.einsum("cff->cf", self.whiteners) / np.sqrt(2 * np.pi)).sum(axis=1)
        scores = (log_scales + np.log(self.weights)).astype(np.float32)[chosen]
        order = np.argsort(chosen, kind="stable")
        starts = np.searchsorted(chosen[order], np.arange(len(self.weights) + 1))
        means = self.means.astype(np.float32)
        for component in np.flatnonzero(np.diff(starts)):
            group = order[starts[component] : starts[component + 1]]
            white = (features[frames[group]] - means[component]) @ self.whiteners[component]
            scores[group] -= np.einsum("tf,tf->t", white, white) / 2
        return scores

    def centred_statistics(self, features: Real) -> tuple[Real, Real]:
        """(C,) counts N and (C, F) whitened first-order statistics f − Nμ of an utterance."""
        shares = self.posteriors(features)[0]
        counts = shares.sum(axis=0)
        offsets = (self.means - self.centre).astype(np.float32)
        first = shares.T @ (features - self.centre) - counts[:, None] * offsets
        if self.full:
            return counts, (first[:, None] @ self.whiteners)[:, 0]
        return counts, first * self.whiteners


@dataclass(frozen=True, eq=False)
class GmmStatistics:
    """Sums over frames, taken about the model's `centre`: equations 2.5 to 2.7."""

    counts: Real
    first: Real
    second: Real
    log_likelihood: float

    @classmethod
    def gather(cls, gmm: Gmm, features: Real) -> "GmmStatistics":
        counts, first = np.zeros(len(gmm.weights)), np.zeros(gmm.means.shape)
        second, log_likelihood = np.zeros(gmm.covariances.shape), 0.0
        size = 1 << 16 if gmm.full else 1 << 13  # float32 sums stay short
        for start in range(0, len(features), size):
            shares, likelihoods = gmm.posteriors(features[start : start + size])
            block = (features[start : start + size] - gmm.centre).astype(np.float32)
            counts += np.bincount(shares.indices, shares.data, len(counts))
            first += shares.T @ block
            log_likelihood += likelihoods.sum()
            if not gmm.full:
                second += shares.T @ np.square(block)
                continue
            columns = shares.tocsc()
            for component in np.flatnonzero(np.diff(columns.indptr)):
                group = slice(*columns.indptr[component : component + 2])
                weighted = block[columns.indices[group]] * np.sqrt(columns.data[group])[:, None]
                second[component] += weighted.T @ weighted
        return cls(counts, first, second, log_likelihood)

    def __add__(self, other: "GmmStatistics") -> "GmmStatistics":
        return GmmStatistics(*(a + b for a, b in zip(vars(self).values(), vars(other).values())))


def update_gmm(gmm: Gmm, statistics: GmmStatistics, *, floor: float = 1e-3) -> Gmm:
    """The M step. No variance falls under `floor` of the data's; starved components start anew."""
    counts = np.maximum(statistics.counts, 1e-10)
    weights, means = counts / counts.sum(), statistics.first / counts[:, None]
    squares = np.einsum("cff->cf", statistics.second) if gmm.full else statistics.second
    least = floor * np.maximum(squares.sum(axis=0) / counts.sum() - (weights @ means) ** 2, 1e-10)
    if gmm.full:
        scale = np.sqrt(np.outer(least, least))
        covariances = statistics.second / counts[:, None, None] - means[:, None] * means[..., None]
        values, vectors = np.linalg.eigh(covariances / scale)
        covariances = (vectors * np.maximum(values, 1)[:, None]) @ vectors.mT * scale
    else:
        covariances = np.maximum(statistics.second / counts[:, None] - means**2, least)
    fed = counts >= min(3, counts.max())
    kept = Gmm(weights[fed] / weights[fed].sum(), means[fed] + gmm.centre, covariances[fed])
    return split_gmm(kept, len(counts))


def split_gmm(gmm: Gmm, components: int) -> Gmm:
    """Grow to `components` by parting heavy, wide ones along their widest feature."""
    while (missing := components - len(gmm.weights)) > 0:
        spreads = gmm.variances / (gmm.weights @ gmm.variances)
        heaviest = np.argsort(-gmm.weights * spreads.max(axis=1), kind="stable")[:missing]
        variances, widest = gmm.variances[heaviest], spreads[heaviest].argmax(axis=1)
        steps = 0.6 * np.sqrt(variances) * (np.arange(variances.shape[1]) == widest[:, None])
        weights, means = gmm.weights.copy(), gmm.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= steps
        gmm = Gmm(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, means[heaviest] + 2 * steps]),
            np.concatenate([gmm.covariances, gmm.covariances[heaviest]]),
        )
    return gmm


def with_full_covariances(gmm: Gmm) -> Gmm:
    return Gmm(gmm.weights, gmm.means, gmm.variances[:, None] * np.eye(gmm.means.shape[1]))


def fit_gmm(features: Real, components: int, *, passes: int = 4, floor: float = 1e-3) -> Gmm:
    """A diagonal mixture for (T, F) features in memory: double it, run `passes` of EM, repeat."""
    variances = np.maximum(features.var(axis=0, dtype=float), 1e-10)
    gmm = Gmm(np.ones(1), features.mean(axis=0, dtype=float)[None], variances[None])
    while (size := min(2 * len(gmm.weights), components)) > len(gmm.weights):
        gmm = split_gmm(gmm, size)
        sample = features[:: max(len(features) // (1000 * size), 1)]
        for _ in range(passes):
            gmm = update_gmm(gmm, GmmStatistics.gather(gmm, sample), floor=floor)
    return gmm


def adapt_means(ubm: Gmm, features: Real, relevance: float) -> Gmm:
    """MAP adaptation: a mean moves halfway to its frames once it has `relevance` of them."""
    statistics = GmmStatistics.gather(ubm, features)
    sums = statistics.first + relevance * (ubm.means - ubm.centre)
    means = sums / (statistics.counts + relevance)[:, None] + ubm.centre
    return Gmm(ubm.weights, means, ubm.covariances)
