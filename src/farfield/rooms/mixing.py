"""Playing signals through impulse responses, and mixing them at chosen ratios."""

from collections.abc import Iterable

import numpy as np
import scipy.fft

from farfield.rooms.noise import Rng, at_level
from farfield.types import Real


def play(signal: Real, responses: Real) -> Real:
    """(mics, samples): a (samples,) signal as heard through (mics, taps) responses."""
    responses = responses[:, : max(len(signal), 1)]
    taps = responses.shape[1]
    size = scipy.fft.next_fast_len(min(len(signal), max(8 * taps, 1 << 16)) + taps, real=True)
    spectra = scipy.fft.rfft(responses.astype(np.float32), size)
    heard = np.zeros((len(responses), len(signal)), np.float32)
    for start in range(0, len(signal), size - taps):
        piece = scipy.fft.rfft(signal[start : start + size - taps].astype(np.float32), size)
        heard[:, start : start + size] += scipy.fft.irfft(spectra * piece, size)[
            :, : len(signal) - start
        ]
    return heard


def excerpt(signal: Real, length: int, rng: Rng) -> Real:
    """A random stretch of a (samples,) signal, which repeats if it is too short."""
    start = rng.integers(max(len(signal) - length, 0) + 1)
    return np.resize(signal[start : start + length], length)


def mix(talker: Real, others: Iterable[tuple[Real, float]]) -> Real:
    """The talker as heard, plus each other sound so many decibels below the talker."""
    total = talker.copy()
    for sound, ratio_db in others:
        total += at_level(sound, talker, ratio_db)
    return total
