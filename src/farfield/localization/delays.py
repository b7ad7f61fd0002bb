"""Delays between microphones by GCC-PHAT (thesis 6.1). No geometry is needed."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from farfield.types import Complex, Index, Real

LONGEST_DELAY_S = 0.02  # microphones up to seven metres apart


def long_frames(samples: Real, rate: int) -> Complex:
    """(channels, frames, bins) spectra of the thesis's Hann frames of 500 ms, one every 250 ms."""
    hop = rate // 4
    padded = np.pad(samples, [(0, 0), (hop, hop + -samples.shape[1] % hop)])
    frames = sliding_window_view(padded, 2 * hop, axis=1)[:, ::hop]
    return scipy.fft.rfft(frames * np.hanning(2 * hop + 1)[:-1].astype(np.float32))


def phase_transform(spectra: Complex) -> Complex:
    """Every value at unit magnitude; zeros stay zero."""
    return spectra * (1 / np.maximum(np.abs(spectra), np.float32(1e-20)))


def cross_spectra(phases: Complex, weights: Real | None = None) -> Complex:
    """(bins, mics, mics) sums of yyᴴ over (bins, mics, frames), with (bins, frames) weights."""
    conjugate = phases.conj()
    if weights is not None:
        conjugate *= weights[:, None]
    return phases @ conjugate.mT


def correlate(cross: Complex, reach: int, oversampling: int = 1) -> Real:
    """(..., 2·reach + 1) correlations of (..., bins) cross-spectra, with lag 0 in the middle.

    Lags step by 1/oversampling of a sample. The peak of Yᵢ·Yⱼ* lies at i's delay less j's.
    """
    size = 2 * (cross.shape[-1] - 1) * oversampling
    circular = scipy.fft.irfft(cross, size) * oversampling
    return np.concatenate([circular[..., size - reach :], circular[..., : reach + 1]], axis=-1)


def peak_lags(correlations: Real) -> Real:
    """(...) lag of each (..., lags) correlation's top."""
    return _refined(correlations, correlations[..., 1:-1].argmax(axis=-1)[..., None] + 1)[..., 0]


def top_lags(correlations: Real, count: int) -> Real:
    """(..., count) lags of the highest peaks, the highest first."""
    inner = correlations[..., 1:-1]
    is_peak = (inner >= correlations[..., :-2]) & (inner > correlations[..., 2:])
    order = np.argsort(np.where(is_peak, -inner, np.inf), axis=-1, kind="stable")
    return _refined(correlations, order[..., :count] + 1)


def _refined(correlations: Real, tops: Index) -> Real:
    """The lags of (..., count) tops, between steps by a parabola."""
    left, middle, right = (np.take_along_axis(correlations, tops + step, -1) for step in (-1, 0, 1))
    shift = (right - left) / np.maximum(2 * (2 * middle - left - right), 1e-20)
    return np.where(middle > 0, tops + np.clip(shift, -0.5, 0.5) - correlations.shape[-1] // 2, 0)


@dataclass(frozen=True, eq=False)
class Correlations:
    """(mics, mics, lags) GCC of every pair, with lag 0 in the middle and `step_s` between lags."""

    values: Real
    step_s: float

    @classmethod
    def of(cls, cross: Complex, rate: int, longest_s: float, oversampling: int) -> "Correlations":
        """From (bins, mics, mics) cross-spectra."""
        mics = cross.shape[1]
        reach = min(int(longest_s * rate) + 2, len(cross) - 2) * oversampling
        first, second = np.triu_indices(mics, 1)
        values = np.zeros((mics, mics, 2 * reach + 1), np.float32)
        values[first, second] = correlate(cross[:, first, second].T, reach, oversampling)
        values[second, first] = values[first, second, ::-1]
        return cls(values, 1 / (rate * oversampling))


def strongest_delays_s(correlations: Correlations) -> Real:
    """(mics,) delays, relative to their mean, of the strongest source.

    Each pair's own peak may belong to another source. So microphones join one at a time, each at
    the delay that agrees best with all that have joined, and then each is placed once more.
    """
    values = correlations.values
    mics, _, width = values.shape
    padded = np.pad(values, [(0, 0), (0, 0), (width, width)])
    lags = {int(values.max(axis=2).sum(axis=1).argmax()): 0}

    def agreement(mic: int) -> Real:
        return np.sum([padded[mic, other, width - lag :][:width] for other, lag in lags.items()], 0)

    while waiting := {mic: agreement(mic) for mic in range(mics) if mic not in lags}:
        mic = max(waiting, key=lambda mic: waiting[mic].max())
        lags[mic] = int(waiting[mic].argmax()) - width // 2
    exact = np.zeros(mics)
    for mic in range(mics):
        exact[mic] = peak_lags(agreement(mic))
        lags[mic] = round(exact[mic])
    return (exact - exact.mean()) * correlations.step_s
