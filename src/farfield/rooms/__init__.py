"""Simulating rooms, and measuring them."""

from farfield.rooms.floor import FloorMap, map_parameter
from farfield.rooms.mixing import excerpt, mix, play
from farfield.rooms.noise import NOISES, at_level, coloured, diffuse_noise, random_noise
from farfield.rooms.parameters import BandParameters, RoomParameters, measure_response
from farfield.rooms.scenes import ROOMS, Scene, make_scene, random_array
from farfield.rooms.shoebox import PATTERNS, Room, rt60_range_s

__all__ = [
    "NOISES",
    "PATTERNS",
    "ROOMS",
    "BandParameters",
    "FloorMap",
    "Room",
    "RoomParameters",
    "Scene",
    "at_level",
    "coloured",
    "diffuse_noise",
    "excerpt",
    "make_scene",
    "map_parameter",
    "measure_response",
    "mix",
    "play",
    "random_array",
    "random_noise",
    "rt60_range_s",
]
