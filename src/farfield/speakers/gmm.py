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
_OVERSHOOT = 0.8
_DENSE = (
    4096  # up to so many means, finding the few components that matter costs more than it saves
)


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
        found = [likelihoods for _, _, _, likelihoods in self.dense_posteriors(features)]
        return np.concatenate([np.zeros(0), *found])

    def dense_posteriors(self, features: Real) -> Iterator[tuple[Real, Real, Real, Real]]:
        """For each block: [x, x², 1], (C, frames) shares, their sums, and the log-likelihoods.

        With components along the rows, every pass over the scores runs along long vectors.
        """
        form = np.ascontiguousarray(self._diagonal_form.T)
        for _, powers in self._powers(features, _BLOCK_VALUES // 2):
            shares = form @ powers.T
            shares -= (best := shares.max(axis=0))
            totals = np.exp(np.maximum(shares, -60, out=shares), out=shares).sum(axis=0)
            yield powers, shares, totals, best + np.log(totals, dtype=float)

    def _powers(self, features: Real, values: int) -> Iterator[tuple[int, Real]]:
        """Each block's first frame, and its (frames, 2F + 1) [x, x², 1] in one reused buffer."""
        dims, size = features.shape[1], min(max(values // len(self.weights), 256), 1 << 13)
        powers = np.ones((min(size, len(features)), 2 * dims + 1), np.float32)
        for first in range(0, len(features), size):
            block = features[first : first + size]
            rows = powers[: len(block)]
            np.square(np.subtract(block, self.centre, out=rows[:, :dims]), out=rows[:, dims:-1])
            yield first, rows

    def _candidates(self, features: Real, beam: float) -> Iterator[tuple[Index, Real]]:
        """Flat places in (T, C), and scores, of the components that matter to each frame."""
        components = len(self.weights)
        buffer = None
        for first, powers in self._powers(features, _BLOCK_VALUES):
            scores = np.matmul(
                powers, self._diagonal_form, out=None if buffer is None else buffer[: len(powers)]
            )
            buffer = scores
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
        if not gmm.full and gmm.means.size <= _DENSE:
            return cls._gather_densely(gmm, features)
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

    @classmethod
    def _gather_densely(cls, gmm: Gmm, features: Real) -> "GmmStatistics":
        dims = gmm.means.shape[1]
        sums, log_likelihood = np.zeros((len(gmm.weights), 2 * dims + 1)), 0.0
        for powers, shares, totals, likelihoods in gmm.dense_posteriors(features):
            sums += shares @ (powers / totals[:, None])
            log_likelihood += likelihoods.sum()
        return cls(sums[:, -1], sums[:, :dims], sums[:, dims:-1], log_likelihood)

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


def fit_gmm(
    features: Real, components: int, *, passes: tuple[int, int] = (4, 4), floor: float = 1e-3
) -> Gmm:
    """A diagonal mixture for (T, F) features in memory: double it, run EM, and repeat.

    Args:
        passes: Of EM after each doubling, and after the last.
    """
    variances = np.maximum(features.var(axis=0, dtype=float), 1e-10)
    gmm = Gmm(np.ones(1), features.mean(axis=0, dtype=float)[None], variances[None])
    while (size := min(2 * len(gmm.weights), components)) > len(gmm.weights):
        gmm = split_gmm(gmm, size)
        sample = features[
            :: max(len(features) // ((1000 if size == components else 100) * size), 1)
        ]
        for left in reversed(range(passes[size == components])):
            new = update_gmm(gmm, GmmStatistics.gather(gmm, sample), floor=floor)
            # EM's steps are too short, so all but the last go further in their direction. That
            # holds only while no component is reseeded, which shows as a leap.
            steps = new.means - gmm.means
            smooth = left and (steps**2 < 4 * gmm.variances).all()
            gmm = (
                Gmm(new.weights, new.means + _OVERSHOOT * steps, new.covariances) if smooth else new
            )
    return gmm


def adapt_means(ubm: Gmm, features: Real, relevance: float) -> Gmm:
    """MAP adaptation: a mean moves halfway to its frames once it has `relevance` of them."""
    statistics = GmmStatistics.gather(ubm, features)
    sums = statistics.first + relevance * (ubm.means - ubm.centre)
    means = sums / (statistics.counts + relevance)[:, None] + ubm.centre
    return Gmm(ubm.weights, means, ubm.covariances)
