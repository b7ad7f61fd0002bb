"""Finding the channels that would spoil a beam."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from farfield.audio import Stft
from farfield.features import detect_speech
from farfield.frontend.field import RATE
from farfield.localization.delays import (
    LONGEST_DELAY_S,
    Correlations,
    cross_spectra,
    phase_transform,
)
from farfield.types import Real

Kind = Literal["dead", "clipped", "duplicate", "noise-only", "inverted"]
_DEAD = 10 ** (-50 / 10)
CLIPPED_SHARE = 0.01
_CLEAR_PEAK = 0.15  # between microphones far apart, an echo of either sign may be the top peak
_STFT = Stft(size=2048, hop=2048)


@dataclass(frozen=True)
class Fault:
    """An inverted channel is turned over; any other is left out."""

    channel: int
    kind: Kind

    def __str__(self) -> str:
        state = {"duplicate": "repeats another", "noise-only": "holds only noise"}
        remedy = "turned over" if self.kind == "inverted" else "left out"
        return f"channel {self.channel} {state.get(self.kind, f'is {self.kind}')} and was {remedy}"


def clipped_share(samples: Real) -> Real:
    """(channels,) share of samples that sit at a channel's top or bottom."""
    low, high = samples.min(axis=1, keepdims=True), samples.max(axis=1, keepdims=True)
    margin = 1e-3 * (high - low)
    return ((samples <= low + margin) | (samples >= high - margin)).mean(axis=1)


def find_faults(samples: Real, clipped: Real | None = None) -> list[Fault]:
    """The faults of (channels, samples) at 16 kHz, by row. At least one channel always stays.

    Args:
        clipped: `clipped_share` before any resampling, which rounds a flat top off.
    """
    if len(samples) < 2 or samples.shape[1] < _STFT.size:
        return []
    changes = np.diff(samples)  # blind to offsets, and to the hum that all channels share
    products = (changes @ changes.T).astype(float)
    power = products.diagonal()
    if not power.any():
        return []
    faults: dict[int, Kind] = {}

    def healthy() -> list[int]:
        return [row for row in range(len(samples)) if row not in faults]

    usual = np.median(power[power > 0])
    faults |= {row: "dead" for row in healthy() if power[row] < _DEAD * usual}
    clipped = clipped_share(samples) if clipped is None else clipped
    limit = max(CLIPPED_SHARE, 4 * clipped[healthy()].min())
    faults |= {row: "clipped" for row in healthy() if clipped[row] > limit}
    for row in healthy():
        earlier = [other for other in healthy() if other < row]
        if (products[row, earlier] ** 2 > 0.999 * power[row] * power[earlier]).any():
            faults[row] = "duplicate"
    if len(rows := healthy()) > 1:
        faults |= {rows[row]: kind for row, kind in _misfits(samples[rows]).items()}
    return [Fault(row, kind) for row, kind in sorted(faults.items())]


def _misfits(samples: Real) -> dict[int, Kind]:
    """Rows that have nothing in common with the others and no speech, or the opposite sign."""
    phases = phase_transform(_STFT.forward(samples))
    correlations = Correlations.of(cross_spectra(phases), RATE, LONGEST_DELAY_S, 2).values
    correlations /= phases.shape[2]
    high, low = correlations.max(axis=2), -correlations.min(axis=2)
    chance = 6 / np.sqrt(_STFT.size * phases.shape[2])
    faults: dict[int, Kind] = {}
    if len(alone := np.flatnonzero(np.maximum(high, low).max(axis=1) < chance)):
        seconds = np.array([detect_speech(signal).seconds for signal in samples])
        faults |= {int(row): "noise-only" for row in alone if seconds[row] < 0.1 * seconds.max()}
    # Pairs vote only where one sign clearly wins; the signs that agree best follow from them.
    clear = max(chance, _CLEAR_PEAK)
    votes = (high - low) * (np.maximum(high, low) > np.maximum(1.5 * np.minimum(high, low), clear))
    signs = np.linalg.eigh(votes)[1][:, -1] * votes.any(axis=1)
    signs = np.sign(signs.round(6))
    signs *= np.sign(signs.sum()) or signs[np.abs(signs).argmax()]
    return faults | {int(row): "inverted" for row in np.flatnonzero(signs < 0)}
