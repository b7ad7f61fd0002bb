"""From a direction or a position to delays, and from delays to an array's response."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from farfield.types import Complex, Real

SPEED_OF_SOUND = 343.0


def unit_vectors(azimuth_deg: ArrayLike, elevation_deg: ArrayLike = 0.0) -> Real:
    """(..., 3) vectors that point from the array towards the given directions."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def angles_deg(vectors: Real) -> tuple[Real, Real]:
    """Azimuth in [0, 360) and elevation of (..., 3) vectors."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    azimuth = np.degrees(np.arctan2(y, x)).round(6) % 360
    return azimuth, np.degrees(np.arctan2(z, np.hypot(x, y))).round(6) + 0.0


def degrees_between(first: Any, second: Any) -> Real:
    """(...) angles between (..., 3) vectors of any length."""
    lengths = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.degrees(np.arccos(np.clip(np.vecdot(first, second) / (lengths + 1e-30), -1, 1)))


def distances_m(points: Real, mics: Real) -> Real:
    """(..., mics) distances from (..., 3) points to (mics, 3) positions."""
    return np.linalg.norm(points[..., None, :] - mics, axis=-1)


def plane_wave_delays_s(mics: Real, directions: Real) -> Real:
    """(..., mics) delays, relative to the array's centre, of sounds from (..., 3) directions."""
    return -directions @ (mics - mics.mean(axis=0)).T / SPEED_OF_SOUND


def point_delays_s(mics: Real, points: Real) -> Real:
    """(..., mics) delays, relative to their mean, of sounds from (..., 3) points."""
    delays = distances_m(points, mics) / SPEED_OF_SOUND
    return delays - delays.mean(axis=-1, keepdims=True)


def steering_vectors(delays_s: Real, frequencies_hz: Real) -> Complex:
    """(bins, ...) response to a sound that arrives with (...) delays: the thesis's 3.4."""
    phase = np.multiply.outer(
        (-2 * np.pi * frequencies_hz).astype(np.float32), delays_s.astype(np.float32)
    )
    steering = np.empty(phase.shape, np.complex64)
    steering.real, steering.imag = np.cos(phase), np.sin(phase)  # far faster than a complex exp
    return steering


def diffuse_coherence(mics: Real, frequencies_hz: Real) -> Real:
    """(bins, mics, mics) coherence of sound that comes from all directions alike."""
    return np.sinc(2 * frequencies_hz[:, None, None] * distances_m(mics, mics) / SPEED_OF_SOUND)


def beam_pattern_db(mics: Real, look: Real, directions: Real, frequency_hz: float) -> Real:
    """(...) gain towards (..., 3) directions of a delay-and-sum beam steered to `look`."""
    mismatch = plane_wave_delays_s(mics, directions) - plane_wave_delays_s(mics, look)
    response = steering_vectors(mismatch, np.array([frequency_hz]))[0].mean(axis=-1)
    return 20 * np.log10(np.maximum(np.abs(response), 1e-6))


def penalized_distances(offsets: Real) -> Real:
    """Jin et al.'s measure of (..., 3) microphones at (sideways, ahead of the talker, up).

    It is the distance over the cosines of both angles, which comes to its square over the part
    that lies ahead. Beside or behind the talker it is infinite.
    """
    ahead = offsets[..., 1]
    return np.where(ahead > 0, np.vecdot(offsets, offsets) / np.maximum(ahead, 1e-30), np.inf)
