"""Scenes: a room, an array in it, a talker, and whatever else makes a sound."""

from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.geometry import PRESETS, MicArray, angles_deg, unit_vectors
from farfield.geometry.steering import distances_m
from farfield.rooms.shoebox import Room, rt60_range_s
from farfield.types import Real

Rng = np.random.Generator

# The thesis's two rooms as size, RT60 and talker. It gives no RT60 or array height: those are ours.
ROOMS = {"room": ((4, 4.5, 3), 0.6, (2, 2.25, 1.7)), "hall": ((8, 10, 5), 0.9, (7, 9, 2))}
ARRAY_HEIGHT_M = 1.5
# The thesis's Table 6.1.
SMALLEST_M, LARGEST_M = np.array([2, 4, 2.3]), np.array([10, 12, 5])
NEAR_MARGIN_M, FAR_MARGIN_M = np.array([0.4, 0.4, 1.0]), 0.4
RT60_RANGE_S = (0.2, 0.9)
_CLEARANCE_M = 0.5


@dataclass(frozen=True, eq=False)
class Scene:
    """Where everything stands.

    Attributes:
        mics: (mics, 3) positions in the room.
        sources: (sources, 3) positions; the first is the talker.
        turn_deg: How far the array is turned in the room.
    """

    room: Room
    mics: Real
    sources: Real
    turn_deg: float = 0.0
    pattern: str = "omni"

    def responses(self, rate: int) -> Real:
        """(sources, mics, samples). Directional microphones look along the array's +y."""
        facing = unit_vectors(90 + self.turn_deg)
        return self.room.responses(
            self.sources, self.mics, rate, pattern=self.pattern, facing=facing
        )

    def directions_deg(self) -> tuple[Real, Real]:
        """Each source's azimuth and elevation, in the array's own axes."""
        azimuth, elevation = angles_deg(self.sources - self.mics.mean(axis=0))
        return (azimuth - self.turn_deg) % 360, elevation


def make_scene(
    room: str,
    array: MicArray | None,
    rng: Rng,
    *,
    sources: int = 1,
    rt60_s: float | None = None,
    pattern: str | None = None,
) -> Scene:
    """The thesis's `room` or `hall`, or a `random` room within its Table 6.1.

    In the first two the array hangs on the wall at y = 0. It defaults to the thesis's, whose
    microphones are hypercardioids.
    """
    array = PRESETS["wall"] if array is None else array
    pattern = pattern or ("hypercardioid" if array.name == "wall" else "omni")
    if room == "random":
        return _random_scene(array, rng, sources, rt60_s, pattern)
    if room not in ROOMS:
        raise FarfieldError(f"no room '{room}'; choose {listed([*ROOMS, 'random'])}")
    size, usual_s, talker = ROOMS[room]
    mics = array.positions - array.positions.mean(axis=0)
    mics = mics + np.array([size[0] / 2, 0.05 - mics[:, 1].min(), ARRAY_HEIGHT_M])
    places = _add_sources([np.array(talker)], sources, np.array(size), mics, rng)
    return Scene(Room(size, usual_s if rt60_s is None else rt60_s), mics, places, 0, pattern)


def _random_scene(
    array: MicArray, rng: Rng, sources: int, rt60_s: float | None, pattern: str
) -> Scene:
    for _ in range(1000):
        size, turn_deg = rng.uniform(SMALLEST_M, LARGEST_M), rng.uniform(0, 360)
        shape = array.rotated(turn_deg).positions
        low, high = NEAR_MARGIN_M - shape.min(axis=0), size - FAR_MARGIN_M - shape.max(axis=0)
        wanted_s = rng.uniform(*RT60_RANGE_S) if rt60_s is None else rt60_s
        shortest_s, longest_s = rt60_range_s(list(size))
        if (low < high).all() and shortest_s <= wanted_s <= longest_s:
            mics = shape + rng.uniform(low, high)
            places = _add_sources([], sources, size, mics, rng)
            return Scene(Room(tuple(size.tolist()), wanted_s), mics, places, turn_deg, pattern)
    reverberation = "" if rt60_s is None else f" and has an RT60 of {rt60_s:g} s"
    raise FarfieldError(f"no random room of up to 10 × 12 × 5 m holds {array.name}{reverberation}")


def _add_sources(placed: list[Real], count: int, size: Real, mics: Real, rng: Rng) -> Real:
    """Random places at the height of a mouth, clear of the microphones and of each other."""
    while len(placed) < count:
        candidates = rng.uniform(
            NEAR_MARGIN_M, np.minimum(size - FAR_MARGIN_M, [99, 99, 2]), (32, 3)
        )
        room_to_spare = distances_m(candidates, np.vstack([mics, *placed])).min(axis=1)
        placed.append(candidates[np.minimum(room_to_spare, _CLEARANCE_M).argmax()])
    return np.array(placed, float)


def random_array(rng: Rng) -> MicArray:
    """A circle, a line or a flat scatter of 2 to 8 microphones, 6 to 30 cm across."""
    count, radius = int(rng.choice([2, 4, 4, 6, 8, 8])), rng.uniform(0.03, 0.15)
    circle = radius * unit_vectors(np.arange(count) * 360 / count)
    line = np.linspace(-radius, radius, count)[:, None] * [1, 0, 0]
    shapes = [circle, circle, line, circle * rng.uniform(0.3, 1, (count, 1))]
    return MicArray(shapes[rng.integers(len(shapes))], "a random array")
