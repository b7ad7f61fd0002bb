"""The thesis's localizers, a frame of 500 ms at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from farfield.localization.delays import correlate, peak_lags, phase_transform, top_lags
from farfield.localization.intersection import (
    PEAKS,
    SIDES,
    corrected_delays,
    find_quartets,
    linear_intersection,
    spherical_position,
)
from farfield.localization.sources import longest_delay_s
from farfield.types import Complex, Real

_OVERSAMPLING = 2


def _correlations(later: Complex, earlier: Complex, longest_s: float, rate: int) -> Real:
    reach = _OVERSAMPLING * (int(longest_s * rate) + 2)
    return correlate(phase_transform(later * earlier.conj()), reach, _OVERSAMPLING)


def _by_quartets(spectra: Complex, mics: Real, rate: int, *, corrected: bool) -> Real:
    quartets = find_quartets(mics)
    starts, ends = np.moveaxis(quartets[:, SIDES], -1, 0)
    longest_s = max(longest_delay_s(mics[[a, b]]) for a, b in zip(starts.flat, ends.flat))
    frames = spectra.swapaxes(0, 1)
    peaks = top_lags(_correlations(frames[:, ends], frames[:, starts], longest_s, rate), PEAKS)
    delays_s = (corrected_delays(peaks) if corrected else peaks[..., 0]) / (_OVERSAMPLING * rate)
    return np.array([linear_intersection(mics, quartets, each) for each in delays_s])


def _by_spheres(spectra: Complex, mics: Real, rate: int, *, interpolate: bool) -> Real:
    lags = peak_lags(_correlations(spectra, spectra[0], longest_delay_s(mics), rate))
    delays_s = lags.T / (_OVERSAMPLING * rate)
    return np.array([spherical_position(mics, each, interpolate=interpolate) for each in delays_s])


# Each takes the (mics, frames, bins) of `long_frames`, positions and the rate to (frames, 3).
FRAMEWISE: dict[str, Callable[[Complex, Real, int], Real]] = {
    "linear-intersection": partial(_by_quartets, corrected=False),
    "linear-intersection-corrected": partial(_by_quartets, corrected=True),
    "spherical-intersection": partial(_by_spheres, interpolate=False),
    "spherical-interpolation": partial(_by_spheres, interpolate=True),
}
