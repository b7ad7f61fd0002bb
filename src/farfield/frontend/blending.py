"""One signal from scattered microphones, each of which is clear at other times and pitches.

Their phases share little, so powers are combined: in every cell, the channels count by how little
noise they hold there. That needs no positions, and only rough alignment.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from farfield.frontend.field import FREQUENCIES_HZ, STFT, Field
from farfield.localization import phase_transform
from farfield.types import Real

_TINY = np.float32(1e-20)


def blend(field: Field) -> Field:
    level = np.float32(field.samples.std()) + _TINY
    power = np.square(np.abs(field.spectra / level))
    shares = np.stack([each.mask(FREQUENCIES_HZ, field.times_s) for each in field.speech], axis=1)
    smooth, trust = uniform_filter(power, (5, 1, 3)), np.maximum(shares**2, 1e-4)
    speech = shares * smooth

    # Each channel's colour is measured against the others, in the cells that it hears clearly.
    colours = _by_band(speech)
    for _ in range(2):
        common = (trust * speech / colours).sum(axis=1, keepdims=True)
        common /= trust.sum(axis=1, keepdims=True)
        colours = _by_band(trust * speech) / _by_band(trust * common)
    doubt = (1.01 - shares) * smooth / colours + 0.1 * common
    doubt += 1e-3 * common.mean(axis=2, keepdims=True) + _TINY
    # A recorder that is not running yet has no noise, and no speech either.
    weights = np.square(doubt.min(axis=1, keepdims=True) / doubt) * (power > 0) + _TINY
    blended = (weights * power / colours * (shares + 0.05) ** 0.7).sum(axis=1, keepdims=True)
    blended *= np.exp(np.log(colours).mean(axis=1, keepdims=True)) / weights.sum(1, keepdims=True)

    # Griffin and Lim's rounds find phases that fit, starting from the clearest channel's.
    spectra = field.spectra[:, [int(np.argmax([each.purity for each in field.speech]))]]
    magnitudes = np.sqrt(blended) * level
    for _ in range(2):
        spectra = STFT.forward(STFT.inverse(magnitudes * phase_transform(spectra), field.length))
    return field.beam(magnitudes * phase_transform(spectra), field.bearing)


def _by_band(values: Real) -> Real:
    """(bins, channels, 1) sums over time and some 500 Hz."""
    return np.maximum(uniform_filter(values.sum(axis=2, keepdims=True), (31, 1, 1)), 1e-10)
