"""Where a sound comes from: delays between microphones, and directions."""

from farfield.localization.delays import Correlations, phase_transform, strongest_delays_s
from farfield.localization.directions import DirectionGrid, direction_from_delays
from farfield.localization.sources import Bearing, find_sources
from farfield.localization.srp import SteeredResponse

__all__ = [
    "Bearing",
    "Correlations",
    "DirectionGrid",
    "SteeredResponse",
    "direction_from_delays",
    "find_sources",
    "phase_transform",
    "strongest_delays_s",
]
