"""Where the talkers of a recording are, and where they go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from farfield.audio import Recording, RecordingLike
from farfield.errors import FarfieldError, listed
from farfield.frontend.echo import is_loudspeaker
from farfield.frontend.field import FREQUENCIES_HZ, RATE, STFT, Field
from farfield.frontend.intake import Intake, fields
from farfield.frontend.separation import separate
from farfield.frontend.stages import dereverberate, thinned
from farfield.geometry import ArrayLike, MicArray, angles_deg, load_array, plane_wave_delays_s
from farfield.geometry.steering import degrees_between
from farfield.localization import Bearing, DirectionGrid, SteeredResponse, find_sources
from farfield.localization.delays import cross_spectra, long_frames
from farfield.localization.framewise import FRAMEWISE
from farfield.localization.tracking import GATE_DEG, Path, follow
from farfield.types import Real
from farfield.workers import one_thread

METHODS = ("srp-phat", *FRAMEWISE)
MOST_SOURCES = 16
STEP_S = 16 * STFT.hop / RATE
_LEAST_SPEECH_S = 0.2
_LEAST_CUES = 0.01
_SIGHTED = 0.04  # strength of a bearing
_REFLECTED = 1 / 3  # of a moment's strongest bearing


@dataclass(frozen=True)
class TrackPoint:
    time_s: float
    azimuth_deg: float
    elevation_deg: float
    position_m: tuple[float, ...] | None


@dataclass(frozen=True)
class Source:
    """A talker, where most of their speech came from.

    Attributes:
        position_m: In the array's coordinates; None if the array cannot tell distance.
        track: Every quarter of a second from their first word to their last, pauses included.
    """

    azimuth_deg: float | None
    elevation_deg: float | None
    position_m: tuple[float, ...] | None
    track: tuple[TrackPoint, ...] = ()

    @classmethod
    def of(cls, bearing: Bearing, track: tuple[TrackPoint, ...] = ()) -> "Source":
        return cls(bearing.azimuth_deg, bearing.elevation_deg, bearing.position_m, track)


@dataclass(frozen=True, eq=False)
class PowerMap:
    """The steered power of the speech in (directions, 3), with 1 at its top."""

    directions: Real
    power: Real


@dataclass(frozen=True)
class Located:
    """The talkers of a recording, the most prominent first.

    Attributes:
        half_space: The side that was searched, such as '+z', if the array cannot tell two apart.
    """

    recording: str
    sources: tuple[Source, ...]
    half_space: str | None
    map: PowerMap | None = field(default=None, repr=False, compare=False)


def locate(
    recording: RecordingLike,
    array: ArrayLike | None,
    *,
    rate: int | None = None,
    sources: int | None = None,
    method: str = "srp-phat",
) -> Located:
    """Find, count and track the talkers. `sources` fixes their number."""
    if method not in METHODS:
        raise FarfieldError(f"no method '{method}'; choose {listed(METHODS)}")
    if sources is not None and not 1 <= sources <= (1 if method in FRAMEWISE else MOST_SOURCES):
        most = "one source" if method in FRAMEWISE else f"1 to {MOST_SOURCES} sources"
        raise FarfieldError(f"{method} finds {most}, not {sources}")
    recording = Recording.open(recording, rate)
    placed, mics = placed_microphones(recording, array)
    grid = DirectionGrid.for_array(mics)
    usable = (
        (recording.start / recording.rate + start_s, each)
        for start_s, each, _ in fields(Intake(recording, placed))
        if each.placed and each.channels > 1 and each.length >= STFT.size
    )
    with one_thread():
        if method in FRAMEWISE:
            return Located(recording.name, _framewise(usable, method, mics), grid.half_space)
        survey = _Survey(grid)
        for start_s, each in usable:
            survey.add(start_s, thinned(each), sources or 0)
        return Located(recording.name, survey.sources(sources), grid.half_space, survey.map())


def placed_microphones(recording: Recording, array: ArrayLike | None) -> tuple[MicArray, Real]:
    """The array, and the positions of its microphones in use. Without two, an error."""
    if array is None:
        raise FarfieldError("a direction needs the microphones' positions: give --array")
    array = load_array(array)
    if recording.total_channels > 1:
        placed = array.place(recording.total_channels, recording.channels, recording.name)
        if len(placed) > 1:
            return array, np.array(list(placed.values()))
    raise FarfieldError(f"{recording.name} has one microphone, and a direction needs two or more")


def _framewise(
    usable: Iterator[tuple[float, Field]], method: str, mics: Real
) -> tuple[Source, ...]:
    """The thesis's methods follow one source, and their track is each frame's own estimate."""
    found: list[tuple[float, Real]] = []
    for start_s, each in usable:
        assert each.mics is not None
        positions = FRAMEWISE[method](long_frames(each.samples, RATE), each.mics, RATE)
        times_s = np.arange(len(positions)) / 4
        spoken = each.speech[0].presence_at(times_s) > 0.5
        found += zip(start_s + times_s[spoken], positions[spoken])
    if not found:
        return ()
    track = tuple(_point(t, place - mics.mean(axis=0), place) for t, place in found)
    return (Source.of(Bearing.at(np.median([place for _, place in found], axis=0), mics), track),)


def _point(time_s: float, direction: Real, position: Real | None) -> TrackPoint:
    azimuth, elevation = (round(float(angle), 1) for angle in angles_deg(direction))
    place = None if position is None else tuple(position.round(3).tolist())
    return TrackPoint(round(float(time_s), 3), azimuth % 360, elevation, place)


class _Survey:
    """Separation tells which sources are talkers; sightings every moment tell where they go."""

    def __init__(self, grid: DirectionGrid) -> None:
        self._grid, self._power = grid, np.zeros(len(grid.vectors))
        self._sightings: list[tuple[float, Bearing]] = []
        self._talkers: list[tuple[float, float, Bearing]] = []
        self._others: list[Bearing] = []

    def add(self, start_s: float, heard: Field, wanted: int) -> None:
        if max(speech.seconds for speech in heard.speech) < _LEAST_SPEECH_S:
            return
        clear, mics = dereverberate(heard, ())[0], heard.mics
        assert mics is not None
        talkers = [
            beam.bearing
            for beam in separate(clear)
            if beam.bearing
            and beam.speech[0].seconds >= _LEAST_SPEECH_S
            and not is_loudspeaker(beam.bearing, heard)
        ]
        self._talkers += [(start_s, start_s + heard.length / RATE, each) for each in talkers]
        self._others += islice(find_sources(clear.phases, clear.cues, RATE, mics), 2 * wanted)
        response = SteeredResponse(plane_wave_delays_s(mics, self._grid.vectors), FREQUENCIES_HZ)
        self._power += response(cross_spectra(clear.phases, clear.cues))
        step = round(STEP_S * RATE / STFT.hop)
        for middle in range(step // 2, clear.cues.shape[1], step):
            moment = slice(max(middle - step, 0), middle + step)
            cues, time_s = clear.cues[:, moment], start_s + middle * STFT.hop / RATE
            if cues.mean() > _LEAST_CUES:
                first, second = islice(find_sources(clear.phases[..., moment], cues, RATE, mics), 2)
                found = [first] if _is_reflection(second, first, talkers) else [first, second]
                # A sighting belongs to the moment when its speech sounded, not to the window's.
                time_s += np.average(clear.times_s[moment], weights=cues.sum(axis=0))
                time_s -= clear.times_s[middle]
                self._sightings += [(time_s, each) for each in found if each.strength > _SIGHTED]

    def map(self) -> PowerMap | None:
        top = self._power.max()
        return PowerMap(self._grid.vectors, self._power / top) if top > 0 else None

    def sources(self, wanted: int | None) -> tuple[Source, ...]:
        paths = follow(sorted(self._sightings, key=lambda sighting: sighting[0]))
        spans_s = np.reshape([(path.times_s[0], path.times_s[-1]) for path in paths], (-1, 2))

        def path_of(start_s: float, end_s: float, bearing: Bearing) -> Path | None:
            """The path that spends most of that time there."""
            during = np.flatnonzero((spans_s[:, 0] < end_s) & (spans_s[:, 1] > start_s))
            counts = [
                sum(_same_place(bearing, each) for each in paths[n].between(start_s, end_s))
                for n in during
            ]
            return paths[during[np.argmax(counts)]] if any(counts) else None

        people: list[_Person] = []
        for talker in self._talkers:
            bearing, path = talker[2], path_of(*talker)
            walking = (person for person in people if path in person.paths)
            staying = (person for person in people if _same_place(person.last_seen, bearing))
            if (person := next(chain(walking, staying), None)) is None:
                people.append(person := _Person())
            person.add(bearing, path)
        people.sort(key=lambda person: -sum(each.strength for each in person.bearings))
        for other in sorted(self._others, key=lambda each: -each.strength):
            if len(people) < (wanted or 0) and not any(_same_place(other, p.place) for p in people):
                people.append(_Person())
                people[-1].add(other, path_of(0, np.inf, other))
        return tuple(Source.of(person.place, _track(person.paths)) for person in people[:wanted])


class _Person:
    def __init__(self) -> None:
        self.bearings: list[Bearing] = []
        self.paths: list[Path] = []

    def add(self, bearing: Bearing, path: Path | None) -> None:
        self.bearings.append(bearing)
        if path and path not in self.paths:
            self.paths.append(path)

    @property
    def place(self) -> Bearing:
        return max(self.bearings, key=lambda bearing: bearing.strength)

    @property
    def last_seen(self) -> Bearing:
        """Where a walk ended; for somebody who stayed, their best bearing."""
        end = self.paths[-1].bearings[-1] if self.paths else self.place
        return (
            self.place if degrees_between(end.direction, self.place.direction) < GATE_DEG else end
        )


def _same_place(first: Bearing, second: Bearing) -> bool:
    return bool(degrees_between(np.asarray(first.direction), second.direction) < GATE_DEG / 2)


def _is_reflection(second: Bearing, first: Bearing, talkers: list[Bearing]) -> bool:
    """Faint, and where nobody is known to be. It could lead a walker's path astray in a pause."""
    known = any(_same_place(second, talker) for talker in talkers)
    return second.strength < _REFLECTED * first.strength and not known


def _track(paths: list[Path]) -> tuple[TrackPoint, ...]:
    seen = sorted((each for p in paths for each in zip(p.times_s, p.bearings)), key=lambda s: s[0])
    if not seen:
        return ()
    path = Path([time_s for time_s, _ in seen], [bearing for _, bearing in seen])
    times_s = np.arange(path.times_s[0], path.times_s[-1] + STEP_S / 2, STEP_S)
    placed = all(bearing.position is not None for bearing in path.bearings)
    positions = list(path.at(times_s, "position")) if placed else [None] * len(times_s)
    return tuple(map(_point, times_s, path.at(times_s), positions))
