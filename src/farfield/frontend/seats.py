"""Telling the people of a meeting apart by how their seats sound.

A seat is more than a direction: its reflections give it a pattern of phases that differs from that
of a seat right behind it. No geometry is needed.
"""

from collections.abc import Sequence

import numpy as np

from farfield.frontend.field import Field
from farfield.frontend.mixture import Snapshots, fit_mixture
from farfield.frontend.separation import Space, mean_power
from farfield.types import Flags, Real

_BINS = slice(24, 408, 3)  # 375 Hz to 6.4 kHz
_PAIRS = 8
SIGNATURE = 2 * 128 * _PAIRS
THINNING = 2  # frames overlap by three quarters, so every other one says nearly all


def signatures(field: Field, numbers: Sequence[int], windows: Sequence[slice]) -> Real:
    """(windows, SIGNATURE) the phases between pairs of channels, in each window of frames.

    Args:
        numbers: All the channels that a field may have, so that signatures line up if some fail.
    """
    count = len(numbers)
    pairs = [(a, b) for b in range(count) for a in range(b)]
    pairs.sort(key=lambda pair: -min(pair[1] - pair[0], count - pair[1] + pair[0]))  # widest first
    phases, cues = field.phases[_BINS], field.speech_mask[_BINS] ** 2
    products = np.zeros((len(phases), _PAIRS, phases.shape[2]), np.complex64)
    for place, pair in enumerate(pairs[:_PAIRS]):
        if all(numbers[end] in field.numbers for end in pair):
            first, second = (phases[:, field.numbers.index(numbers[end])] for end in pair)
            products[:, place] = first * second.conj() * cues
    found = np.empty((len(windows), len(phases), _PAIRS), np.complex64)
    for row, window in zip(found, windows):
        row[:] = products[..., window].sum(axis=2) / (cues[:, window].sum(axis=1)[:, None] + 3)
    return found.view(np.float32).reshape(len(windows), SIGNATURE)


def fit_seats(field: Field, sure: Flags, possible: Flags) -> Space:
    """A class for each person, over every `THINNING`th frame.

    Args:
        sure, possible: (people, frames) where each is known to speak, and where they may.
    """
    snapshots = Snapshots(field.spectra[..., ::THINNING])
    speech = field.speech_mask[:, None, ::THINNING] ** 0.7
    weights = np.hstack([speech**2 * sure[:, ::THINNING], (1 - speech) ** 2]) + np.float32(1e-4)
    shapes = snapshots.covariances(weights)
    shapes /= mean_power(shapes)[..., None, None] + 1e-20
    guide = np.hstack([(speech + 0.5) * possible[:, ::THINNING], 1.02 - speech])
    shapes += 0.01 * np.eye(field.channels, dtype=np.float32)
    return Space.of(snapshots, fit_mixture(snapshots, shapes, guide, rounds=3), speech)
