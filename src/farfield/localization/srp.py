"""SRP-PHAT: the power of a beam steered to each of many places."""

import numpy as np
from scipy.sparse import csr_array

from farfield.geometry import steering_vectors
from farfield.types import Complex, Real

_STEPS_A_SAMPLE = 8


class SteeredResponse:
    """Scores (places, mics) delays against cross-spectra.

    A beam's power is the sum of every pair's correlation at that pair's delay. So each pair is
    correlated once, on a fine grid of just the lags that can occur, and the places look it up.
    """

    def __init__(self, delays_s: Real, frequencies_hz: Real) -> None:
        self.delays_s = delays_s
        self._first, self._second = np.triu_indices(delays_s.shape[1], 1)
        step_s = 1 / (2 * frequencies_hz.max() * _STEPS_A_SAMPLE)
        lags = (delays_s[:, self._first] - delays_s[:, self._second]) / step_s
        reach = int(np.abs(lags).max()) + 2
        waves = steering_vectors(np.arange(-reach, reach + 1) * step_s, frequencies_hz)
        self._to_lags = np.stack([waves.real, waves.imag], axis=1).reshape(2 * len(waves), -1)
        places, pairs = lags.shape
        below, part = np.divmod(lags + reach, 1)
        columns = below.astype(np.int32) + np.arange(pairs, dtype=np.int32) * (2 * reach + 1)
        self._look_up = csr_array(
            (
                np.stack([1 - part, part], axis=2).ravel().astype(np.float32),
                np.stack([columns, columns + 1], axis=2).ravel(),
                np.arange(places + 1, dtype=np.int32) * 2 * pairs,
            ),
            (places, pairs * (2 * reach + 1)),
        )

    def __call__(self, cross: Complex) -> Real:
        """(places,) power, less each microphone's own, from (bins, mics, mics) cross-spectra."""
        pairs = np.ascontiguousarray(cross[:, self._first, self._second].T, np.complex64)
        return self._look_up @ (pairs.view(np.float32) @ self._to_lags).ravel()
