"""Joining momentary bearings into the paths of talkers, also across their pauses."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from farfield.geometry.steering import degrees_between
from farfield.localization.sources import Bearing
from farfield.types import Real

GATE_DEG = 20.0
_BREATH_S = 0.8  # a longer gap ends a run of sightings
_LONGEST_WALK_S = 4.0  # after a longer pause, a talker is only expected where they were
_PACE_S = 1.5  # of a path's end, from which its pace is taken
_SMOOTHING_S = 0.5
_LEAST_SIGHTINGS = 3
_REMEMBERED = 32


@dataclass(eq=False)
class Path:
    """Sightings of one source, in the order of time."""

    times_s: list[float] = field(default_factory=list)
    bearings: list[Bearing] = field(default_factory=list)

    def between(self, start_s: float, end_s: float) -> list[Bearing]:
        return self.bearings[bisect_left(self.times_s, start_s) : bisect_left(self.times_s, end_s)]

    def fit(self, time_s: float, span_s: float, name: str = "direction") -> tuple[Real, Real]:
        """The value and the slope at `time_s` of a line through the sightings around it."""
        first, last = (bisect_left(self.times_s, time_s + edge * span_s) for edge in (-3, 3))
        offsets = np.array(self.times_s[first:last]) - time_s
        values = np.array([getattr(bearing, name) for bearing in self.bearings[first:last]])
        weights = np.exp(-0.5 * (offsets / span_s) ** 2)
        weights /= weights.sum()
        middle, mean = weights @ offsets, weights @ values
        # A few sightings say little about a pace, so it is held back towards standing still.
        spread = weights @ (offsets - middle) ** 2 + 0.1 / len(offsets)
        slope = (weights * (offsets - middle)) @ (values - mean) / spread
        return mean - slope * middle, slope

    def at(self, times_s: Real, name: str = "direction") -> Real:
        """(times, 3) smoothed directions or positions. Pauses are bridged by a straight line."""
        known = np.array([self.fit(time_s, _SMOOTHING_S, name)[0] for time_s in self.times_s])
        return np.column_stack([np.interp(times_s, self.times_s, axis) for axis in known.T])


def follow(sightings: Iterable[tuple[float, Bearing]]) -> list[Path]:
    """The paths behind (time, bearing) sightings, given in the order of time."""
    paths: list[Path] = []
    recent: list[Path] = []
    for run in _runs(sightings):
        misses = [_miss(path, run) for path in recent]
        if misses and min(misses) < 1:
            path = recent.pop(int(np.argmin(misses)))
        else:
            paths.append(path := Path())
        path.times_s += run.times_s
        path.bearings += run.bearings
        recent = [*recent[-_REMEMBERED:], path]
    return paths


def _runs(sightings: Iterable[tuple[float, Bearing]]) -> list[Path]:
    """Paths without pauses: each sighting joins the closest one that is still going."""
    runs: list[Path] = []
    going: list[Path] = []
    for time_s, bearing in sightings:
        going = [run for run in going if time_s - run.times_s[-1] <= _BREATH_S]
        misses = [
            degrees_between(_heading(run, run.times_s[-1], time_s)[0], bearing.direction)
            for run in going
        ]
        if not misses or min(misses) > GATE_DEG:
            going.append(run := Path())
            runs.append(run)
        elif (run := going[int(np.argmin(misses))]).times_s[-1] == time_s:
            continue  # the flank of a source that has just been sighted
        run.times_s.append(time_s)
        run.bearings.append(bearing)
    return [run for run in runs if len(run.times_s) >= _LEAST_SIGHTINGS]


def _heading(path: Path, from_s: float, to_s: float) -> tuple[Real, float]:
    """Where a path would be at `to_s` if it kept its pace at `from_s`, and how far that is."""
    place, pace = path.fit(from_s, _PACE_S / 2)
    moved = place + pace * (to_s - from_s)
    return moved, float(degrees_between(place, moved))


def _miss(path: Path, run: Path) -> float:
    """Under 1 if `run` may be `path` going on: the talker stood still, or kept walking."""
    end_s, start_s = path.times_s[-1], run.times_s[0]
    if start_s <= end_s:
        return np.inf
    left, back = _heading(path, end_s, end_s)[0], _heading(run, start_s, start_s)[0]
    miss = degrees_between(left, back) / GATE_DEG
    if start_s - end_s <= _LONGEST_WALK_S:
        middle_s = (end_s + start_s) / 2
        (ahead, went), (behind, came) = (
            _heading(path, end_s, middle_s),
            _heading(run, start_s, middle_s),
        )
        miss = min(miss, degrees_between(ahead, behind) / (GATE_DEG + went + came))
    return float(miss)
