"""Finding several sources at once, with or without geometry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from farfield.geometry import (
    SPEED_OF_SOUND,
    angles_deg,
    diffuse_coherence,
    plane_wave_delays_s,
    point_delays_s,
    steering_vectors,
)
from farfield.geometry.steering import distances_m
from farfield.localization.delays import (
    LONGEST_DELAY_S,
    Correlations,
    cross_spectra,
    strongest_delays_s,
)
from farfield.localization.directions import DirectionGrid, direction_from_delays
from farfield.localization.positions import PositionSearch
from farfield.localization.srp import SteeredResponse
from farfield.types import Complex, Real

_EXPLAINED = 0.7
_SHARPNESS = 5
_AS_GOOD = 0.7
COMPACT_M = 0.6  # a larger array hears talkers as curved waves, which no grid of directions fits


@dataclass(frozen=True, eq=False)
class Bearing:
    """Where a source is.

    Attributes:
        delays_s: (mics,) delays with which it arrives.
        direction: (3,) unit vector; None without geometry.
        strength: The share of the weighted cross-spectra that it explains, from 0 to 1.
        position: (3,) in the array's coordinates; None unless the array can tell distance.
    """

    delays_s: Real
    direction: Real | None = None
    strength: float = 1.0
    position: Real | None = None

    @classmethod
    def towards(cls, direction: Real, mics: Real) -> "Bearing":
        return cls(plane_wave_delays_s(mics, direction), direction)

    @classmethod
    def at(cls, position: Real, mics: Real) -> "Bearing":
        offset = position - mics.mean(axis=0)
        direction = offset / max(float(np.linalg.norm(offset)), 1e-9)
        return cls(point_delays_s(mics, position), direction, position=position)

    @property
    def position_m(self) -> tuple[float, ...] | None:
        return None if self.position is None else tuple(self.position.round(3).tolist())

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


@lru_cache(maxsize=8)
def _position_search(positions: bytes) -> PositionSearch:
    return PositionSearch(np.frombuffer(positions).reshape(-1, 3))


def is_compact(mics: Real | None) -> bool:
    return mics is not None and longest_delay_s(mics) * SPEED_OF_SOUND <= COMPACT_M


def strongest_source(cross: Complex, rate: int, mics: Real | None) -> Bearing:
    """The source that (bins, mics, mics) cross-spectra of unit phases point to."""

    def weighed(bearing: Bearing) -> Bearing:
        steering = steering_vectors(bearing.delays_s, np.linspace(0, rate / 2, len(cross)))
        power = np.vdot(steering, (cross @ steering[..., None])[..., 0]).real
        own = np.einsum("fmm->", cross).real + 1e-20
        return replace(bearing, strength=float((power - own) / (own * (cross.shape[1] - 1))))

    if mics is not None and is_compact(mics):
        vectors, response = _direction_search(mics.astype(float).tobytes(), len(cross), rate)
        return weighed(Bearing.towards(vectors[response(cross).argmax()], mics))
    correlations = Correlations.of(cross, rate, longest_delay_s(mics), 4)
    free = weighed(Bearing(strongest_delays_s(correlations)))
    if mics is None:
        return free
    if len(mics) == 2:  # one delay cannot tell a distance
        return replace(free, direction=direction_from_delays(mics, free.delays_s))
    placed = weighed(Bearing.at(_position_search(mics.astype(float).tobytes())(correlations), mics))
    # Positions measured with a tape are good enough to place a talker, but may not aim a beam.
    if placed.strength < _AS_GOOD * free.strength:
        return replace(placed, delays_s=free.delays_s, strength=free.strength)
    return placed


def agreement(phases: Complex, delays_s: Real, rate: int) -> Real:
    """(bins, frames) from 0 to 1: how well each cell's phases fit a source's delays."""
    steering = steering_vectors(delays_s, np.linspace(0, rate / 2, len(phases)))
    return np.abs((steering.conj() / len(delays_s))[:, None] @ phases)[:, 0] ** 2


def find_sources(phases: Complex, weights: Real, rate: int, mics: Real | None) -> Iterator[Bearing]:
    """Sources from the strongest down, without end; the caller decides which are real.

    Two sources close together raise one peak between them, so each is sought again among just the
    cells that fit it. Those cells then lose their weight, so its side lobes do not come back.

    Args:
        phases: (bins, mics, frames) spectra at unit magnitude.
        weights: (bins, frames) how much each cell counts.
    """
    bins, count, _ = phases.shape
    usual = np.full((bins, 1), 1 / count, np.float32)  # the agreement of sound from anywhere
    if mics is not None:
        coherence = diffuse_coherence(mics, np.linspace(0, rate / 2, bins))
        usual[:, 0] = np.square(coherence).mean(axis=(1, 2))
        weights = weights * (1 - usual)  # long waves reach a small array alike from all sides
    total = weights.sum() + 1e-20
    # Speech is mostly low, but its few high cells place it best.
    levelling = (1 - usual) / (weights.sum(axis=1, keepdims=True) * (bins / total) + 0.1)

    def misfit(bearing: Bearing) -> Real:
        return (1 - agreement(phases, bearing.delays_s, rate)) / (1.02 - usual)

    while True:
        found = strongest_source(cross_spectra(phases, weights), rate, mics)
        strength = found.strength * float(weights.sum() / total)
        if is_compact(mics):
            fitting = weights * levelling * np.exp(-_SHARPNESS * misfit(found))
            found = strongest_source(cross_spectra(phases, fitting), rate, mics)
        yield replace(found, strength=strength)
        weights = weights * (1 - (1 - misfit(found)) / _EXPLAINED).clip(0, 1)
