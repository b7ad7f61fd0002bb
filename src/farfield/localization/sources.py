"""Finding several sources at once, with or without geometry."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from farfield.geometry import SPEED_OF_SOUND, angles_deg, plane_wave_delays_s, steering_vectors
from farfield.geometry.steering import distances_m
from farfield.localization.delays import (
    LONGEST_DELAY_S,
    Correlations,
    cross_spectra,
    strongest_delays_s,
)
from farfield.localization.directions import DirectionGrid, direction_from_delays
from farfield.localization.srp import SteeredResponse
from farfield.types import Complex, Real

_EXPLAINED = 0.6
COMPACT_M = 0.6  # a larger array hears talkers as curved waves, which no grid of directions fits


@dataclass(frozen=True, eq=False)
class Bearing:
    """Where a source is.

    Attributes:
        delays_s: (mics,) delays with which it arrives.
        direction: (3,) unit vector; None without geometry.
        strength: The share of the weighted cross-spectra that it explains, from 0 to 1.
    """

    delays_s: Real
    direction: Real | None = None
    strength: float = 1.0

    @property
    def azimuth_deg(self) -> float | None:
        return None if self.direction is None else float(angles_deg(self.direction)[0])

    @property
    def elevation_deg(self) -> float | None:
        return None if self.direction is None else float(angles_deg(self.direction)[1])


def longest_delay_s(mics: Real | None) -> float:
    return LONGEST_DELAY_S if mics is None else distances_m(mics, mics).max() / SPEED_OF_SOUND


@lru_cache(maxsize=8)
def _direction_search(positions: bytes, bins: int, rate: int) -> tuple[Real, SteeredResponse]:
    mics = np.frombuffer(positions).reshape(-1, 3)
    vectors = DirectionGrid.for_array(mics).vectors
    delays = plane_wave_delays_s(mics, vectors)
    return vectors, SteeredResponse(delays, np.linspace(0, rate / 2, bins))


def strongest_source(cross: Complex, rate: int, mics: Real | None) -> Bearing:
    """The source that (bins, mics, mics) cross-spectra of unit phases point to."""
    direction = None
    if mics is not None and longest_delay_s(mics) * SPEED_OF_SOUND <= COMPACT_M:
        vectors, response = _direction_search(mics.astype(float).tobytes(), len(cross), rate)
        best = response(cross).argmax()
        delays, direction = response.delays_s[best], vectors[best]
    else:
        delays = strongest_delays_s(Correlations.of(cross, rate, longest_delay_s(mics), 4))
        if mics is not None:
            direction = direction_from_delays(mics, delays)
    steering = steering_vectors(delays, np.linspace(0, rate / 2, len(cross)))
    power = np.vdot(steering, (cross @ steering[..., None])[..., 0]).real
    own = np.einsum("fmm->", cross).real + 1e-20
    return Bearing(delays, direction, float((power - own) / (own * (len(delays) - 1))))


def agreement(phases: Complex, delays_s: Real, rate: int) -> Real:
    """(bins, frames) from 0 to 1: how well each cell's phases fit a source's delays."""
    steering = steering_vectors(delays_s, np.linspace(0, rate / 2, len(phases)))
    return np.abs((steering.conj() / len(delays_s))[:, None] @ phases)[:, 0] ** 2


def find_sources(phases: Complex, weights: Real, rate: int, mics: Real | None) -> Iterator[Bearing]:
    """Sources from the strongest down, without end; the caller decides which are real.

    The cells that a source explains lose their weight before the next search, so its side lobes
    do not come back as sources.

    Args:
        phases: (bins, mics, frames) spectra at unit magnitude.
        weights: (bins, frames) how much each cell counts.
    """
    total = weights.sum() + 1e-20
    while True:
        found = strongest_source(cross_spectra(phases, weights), rate, mics)
        yield Bearing(
            found.delays_s, found.direction, found.strength * float(weights.sum() / total)
        )
        weights = weights * (1 - agreement(phases, found.delays_s, rate) / _EXPLAINED).clip(0)
