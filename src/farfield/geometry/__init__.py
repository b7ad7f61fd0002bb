"""Microphone arrays, directions and steering.

One delay sign holds everywhere: a microphone's delay is how much *later* a sound reaches it,
so its steering coefficient is exp(−j2πfτ).
"""

from farfield.geometry.array import MicArray
from farfield.geometry.loading import ArrayLike, load_array
from farfield.geometry.presets import PRESETS
from farfield.geometry.steering import (
    SPEED_OF_SOUND,
    angles_deg,
    beam_pattern_db,
    diffuse_coherence,
    penalized_distances,
    plane_wave_delays_s,
    point_delays_s,
    steering_vectors,
    unit_vectors,
)

__all__ = [
    "PRESETS",
    "SPEED_OF_SOUND",
    "ArrayLike",
    "MicArray",
    "angles_deg",
    "beam_pattern_db",
    "diffuse_coherence",
    "load_array",
    "penalized_distances",
    "plane_wave_delays_s",
    "point_delays_s",
    "steering_vectors",
    "unit_vectors",
]
