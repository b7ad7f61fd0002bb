"""SRP-PHAT over positions, for arrays that are large enough to tell distance."""

from itertools import product

import numpy as np

from farfield.geometry import SPEED_OF_SOUND
from farfield.geometry.steering import distances_m
from farfield.localization.delays import Correlations
from farfield.localization.directions import spanned_axes
from farfield.types import Index, Real

_FIRST_CELLS = 4000
_KEPT = 48
_FINEST_M = 0.02
_HEIGHT_M = 2.0  # how far above or below the microphones a talker may be


class PositionSearch:
    """Finds the point of the greatest steered power, from coarse cells to fine ones.

    A correlation's peak is far narrower than a coarse cell. So each pair scores a cell by its
    highest value among the delays that the cell spans, and only the best cells are divided.
    """

    def __init__(self, mics: Real) -> None:
        self._mics, self._pairs = mics, np.triu_indices(len(mics), 1)
        spanned, self._side = spanned_axes(mics)
        self._axes = np.eye(3) if len(spanned) > 1 else np.array([spanned[0], self._side])
        reach = float(np.clip(5 * distances_m(mics, mics).max(), 3, 10))
        margins = np.where(abs(self._axes[:, 2]) > 0.9, _HEIGHT_M, reach)
        places = (mics - mics.mean(axis=0)) @ self._axes.T
        low, high = places.min(axis=0) - margins, places.max(axis=0) + margins
        self._size_m = float((np.prod(high - low) / _FIRST_CELLS) ** (1 / len(low)))
        grid = np.meshgrid(*(np.arange(a, b, self._size_m) for a, b in zip(low, high)))
        steps = np.stack(grid, axis=-1).reshape(-1, len(low)) + self._size_m / 2
        self._cells = self._on_the_searched_side(mics.mean(axis=0) + steps @ self._axes)
        self._first = self._spans_s(self._cells, self._size_m)

    def __call__(self, correlations: Correlations) -> Real:
        """The (3,) position."""
        pooled = _pooled(correlations.values[self._pairs])
        corners = np.array(list(product((-0.25, 0.25), repeat=len(self._axes)))) @ self._axes
        cells, size_m, (delays_s, spans_s) = self._cells, self._size_m, self._first
        while True:
            lags = np.rint(delays_s / correlations.step_s).astype(np.intp) + pooled.shape[2] // 2
            levels = _levels(spans_s / correlations.step_s, len(pooled))
            scores = pooled[levels, np.arange(lags.shape[1]), lags.clip(0, pooled.shape[2] - 1)]
            best = cells[np.argsort(-scores.sum(axis=1), kind="stable")[:_KEPT]]
            if size_m < _FINEST_M:
                return best[0]
            cells = self._on_the_searched_side((best[:, None] + size_m * corners).reshape(-1, 3))
            size_m /= 2
            delays_s, spans_s = self._spans_s(cells, size_m)

    def _on_the_searched_side(self, cells: Real) -> Real:
        if self._side is None:
            return cells
        return cells[(cells - self._mics.mean(axis=0)) @ self._side >= 0]

    def _spans_s(self, cells: Real, size_m: float) -> tuple[Real, Real]:
        """(cells, pairs) each pair's delay at a cell's centre, and how far it strays within it."""
        first, second = self._pairs
        distances = distances_m(cells, self._mics) + 1e-9
        away = (cells[:, None] - self._mics) @ self._axes.T / distances[..., None]
        slopes = np.linalg.norm(away[:, first] - away[:, second], axis=2)
        delays = distances[:, first] - distances[:, second]
        return delays / SPEED_OF_SOUND, slopes * size_m / 2 / SPEED_OF_SOUND


def _pooled(values: Real) -> Real:
    """(levels, pairs, lags): at level k, the highest value within 2ᵏ − 1 lags."""
    levels = [values]
    while (shift := 1 << len(levels) - 1) < values.shape[1] // 4:
        wide = np.pad(levels[-1], [(0, 0), (shift, shift)], mode="edge")
        levels.append(
            np.maximum(np.maximum(wide[:, : -2 * shift], wide[:, 2 * shift :]), levels[-1])
        )
    return np.array(levels)


def _levels(spans: Real, count: int) -> Index:
    return np.minimum(np.rint(np.log2(spans + 1)), count - 1).astype(np.intp)
