"""A rectangular room and its impulse responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from farfield.audio.sources import MAX_RATE, MIN_RATE
from farfield.errors import FarfieldError, listed
from farfield.geometry.steering import SPEED_OF_SOUND, distances_m, unit_vectors
from farfield.rooms.decay import decay_time_s, schroeder_db
from farfield.types import Real

# The share of a microphone's gain that does not depend on direction.
PATTERNS = {
    "omni": 1.0,
    "subcardioid": 0.75,
    "cardioid": 0.5,
    "hypercardioid": 0.25,
    "figure-of-eight": 0.0,
}
MAX_SIDE_M = 500.0
MAX_IMAGES = 500_000_000
MAX_SAMPLES = 200_000_000
MAX_ABSORPTION = 0.9  # beyond it a response is a few echoes, with no decay to measure
_RT60_TOLERANCE = 0.05


@dataclass(frozen=True)
class Room:
    """A shoebox with one corner at the origin. Give either `rt60_s` or `absorption`.

    Attributes:
        size_m: Its extent along x, y and z.
        rt60_s: The T30 that its responses measure.
        absorption: The share of energy that a reflection loses: one value, or one a wall in the
            order x = 0, x = max, y = 0, y = max, floor, ceiling.
    """

    size_m: Sequence[float]
    rt60_s: float | None = None
    absorption: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if len(self.size_m) != 3 or not all(0.1 <= side <= MAX_SIDE_M for side in self.size_m):
            raise FarfieldError(
                f"a room has three sides of 0.1 to {MAX_SIDE_M:g} m, not {listed(self.size_m)}"
            )
        if (self.rt60_s is None) == (self.absorption is None):
            raise FarfieldError("give a room either an RT60 or its walls' absorption")
        if self.absorption is not None:
            shares = np.atleast_1d(self.absorption)
            if len(shares) not in (1, 6) or not ((shares >= 0) & (shares <= 1)).all():
                raise FarfieldError(f"absorption is 1 or 6 values in 0 to 1, not {listed(shares)}")
        elif self.rt60_s is not None:
            low, high = rt60_range_s(self.size_m)
            if not low <= self.rt60_s <= high:
                raise FarfieldError(
                    f"{self} cannot have an RT60 of {self.rt60_s:g} s: it reaches {low:.2f} to "
                    f"{high:.2f} s, where the limit of {MAX_IMAGES:,} images sets the top"
                )

    def __str__(self) -> str:
        return f"a room of {' × '.join(f'{side:g}' for side in self.size_m)} m"

    @cached_property
    def _losses(self) -> Real:
        """(6,) nepers of energy that a reflection loses; for an RT60, a first estimate."""
        if self.rt60_s is not None:
            return np.full(6, _predicted_t30_s(1 / np.array(self.size_m)) / self.rt60_s)
        return -np.log(np.maximum(1 - np.resize(np.array(self.absorption, float), 6), 1e-30))

    def responses(
        self,
        sources: ArrayLike,
        mics: ArrayLike,
        rate: int,
        *,
        pattern: str = "omni",
        facing: ArrayLike = (1, 0, 0),
        duration_s: float | None = None,
    ) -> Real:
        """(sources, mics, samples) impulse responses by the image method.

        Args:
            sources, mics: (count, 3) positions, or one position.
            pattern: The microphones' directivity, one of `PATTERNS`.
            facing: (3,) or (mics, 3) vectors along which the microphones look.
            duration_s: By default, until the sound has fallen by 60 dB. The direct path is
                always covered.
        """
        setup = self._setup(sources, mics, rate, pattern, facing)
        if self.rt60_s is None:
            per_metre = self._losses.reshape(3, 2).mean(axis=1) / self.size_m
            whole_s = setup.direct_s + _predicted_t30_s(per_metre)
            return setup.render(self._losses, whole_s if duration_s is None else duration_s)
        if duration_s is not None:
            setup.length(duration_s)  # refuse before the tuning, not after it
        losses, first = self._tune(setup, self.rt60_s)
        if duration_s is not None:
            return setup.render(losses, duration_s)
        others = setup.render(losses, setup.direct_s + self.rt60_s, slice(1, None))
        return np.concatenate([first, others]) if len(others) else first

    def tuned(self, source: ArrayLike, mics: ArrayLike, rate: int) -> "Room":
        """The same room by its absorption, as found for these positions: one for many calls."""
        if self.rt60_s is None:
            return self
        losses, _ = self._tune(self._setup(source, mics, rate, "omni", (1, 0, 0)), self.rt60_s)
        return Room(self.size_m, absorption=float(1 - np.exp(-losses[0])))

    def _tune(self, setup: "_Setup", rt60_s: float) -> tuple[Real, Real]:
        """The losses at which the first source's responses measure `rt60_s`, and those responses.

        The first estimate ignores where things stand, so it is measured and corrected.
        """
        losses, tries = self._losses, []
        for attempt in range(6):
            first = setup.render(losses, setup.direct_s + rt60_s, slice(1))
            ratio = _typical_t30_s(first[0], setup.rate) / rt60_s
            tries.append((abs(ratio - 1), losses, first))
            if not abs(ratio - 1) > _RT60_TOLERANCE:
                break
            losses = losses * ratio ** (1 if attempt < 2 else 0.5)
        return min(tries, key=lambda each: each[0])[1:]

    def _setup(
        self, sources: ArrayLike, mics: ArrayLike, rate: int, pattern: str, facing: ArrayLike
    ) -> "_Setup":
        sources, mics = self._inside(sources, "source"), self._inside(mics, "microphone")
        distances = distances_m(sources, mics)
        if distances.min() < 0.01:
            source, mic = np.unravel_index(distances.argmin(), distances.shape)
            raise FarfieldError(f"source {source} and microphone {mic} are at the same place")
        if pattern not in PATTERNS:
            raise FarfieldError(f"no microphone pattern '{pattern}'; choose {listed(PATTERNS)}")
        if not MIN_RATE <= rate <= MAX_RATE:
            raise FarfieldError(f"a rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE}")
        looks = np.broadcast_to(np.array(facing, float), mics.shape)
        if not (lengths := np.linalg.norm(looks, axis=1, keepdims=True)).all():
            raise FarfieldError("a microphone's facing must not be the zero vector")
        direct_s = distances.max() / SPEED_OF_SOUND
        return _Setup(self, sources, mics, PATTERNS[pattern], looks / lengths, rate, direct_s)

    def _inside(self, points: ArrayLike, kind: str) -> Real:
        rows = np.atleast_2d(np.array(points, float))
        if rows.ndim != 2 or rows.shape[1] != 3 or not len(rows):
            raise FarfieldError(f"{kind} positions are rows of x y z, not {rows.shape}")
        if len(outside := np.flatnonzero(~((rows >= 0) & (rows <= self.size_m)).all(axis=1))):
            where = listed(f"{value:g}" for value in rows[outside[0]])
            raise FarfieldError(f"{kind} {outside[0]}, at ({where}), is outside {self}")
        return rows


@dataclass(frozen=True, eq=False)
class _Setup:
    """Checked sources and microphones in a room."""

    room: Room
    sources: Real
    mics: Real
    omni: float
    looks: Real
    rate: int
    direct_s: float

    def length(self, seconds: float) -> int:
        seconds, longest_s = max(seconds, self.direct_s + 0.01), _longest_s(self.room.size_m)
        if not seconds <= longest_s + self.direct_s:
            raise FarfieldError(
                f"{seconds:.3g} s of sound in {self.room} take more than the limit of "
                f"{MAX_IMAGES:,} images: ask for at most {longest_s:.2f} s, or for more absorption"
            )
        if seconds * self.rate * max(len(self.sources) * len(self.mics), 8) > MAX_SAMPLES:
            raise FarfieldError(f"these responses pass the limit of {MAX_SAMPLES:,} samples a call")
        return round(seconds * self.rate)

    def render(self, losses: Real, seconds: float, chosen: slice = slice(None)) -> Real:
        length = self.length(seconds)
        from farfield.rooms import images  # numba loads only when a room is rendered

        cells_per_m = images.PHASES * self.rate / SPEED_OF_SOUND
        size, walls = np.multiply(self.room.size_m, cells_per_m), np.exp(-losses / 2)
        sources, mics = self.sources[chosen] * cells_per_m, self.mics * cells_per_m
        bank = images.farrow_bank(self.rate) * np.float32(cells_per_m / (4 * np.pi))
        lead = bank.shape[1] // 2 - 1
        responses = np.empty((len(sources), len(mics), length), np.float32)
        for s, m in np.ndindex(responses.shape[:2]):
            grid = np.zeros((length * images.PHASES + 1, images.POWERS), np.float32)
            images.drop_images(grid, size, sources[s], mics[m], walls, self.omni, self.looks[m])
            padded = np.zeros(length + bank.shape[1], np.float32)
            images.filter_grid(grid[:-1].reshape(length, -1).T.copy(), bank, padded)
            responses[s, m] = padded[lead : lead + length]
            images.high_pass(responses[s, m], self.rate)
        return responses


def rt60_range_s(size_m: Sequence[float]) -> tuple[float, float]:
    """The shortest and the longest reverberation that a room of this size can be given."""
    return _predicted_t30_s(-np.log(1 - MAX_ABSORPTION) / np.array(size_m)), _longest_s(size_m)


def _longest_s(size_m: Sequence[float]) -> float:
    return float(np.cbrt(MAX_IMAGES * np.prod(size_m) * 3 / (4 * np.pi))) / SPEED_OF_SOUND


@cache
def _octant() -> Real:
    """(directions, 3) spread evenly over the eighth of a sphere."""
    steps = (np.arange(8) + 0.5) / 8
    return unit_vectors(90 * steps[:, None], np.degrees(np.arcsin(steps))).reshape(-1, 3)


def _predicted_t30_s(loss_per_m: Real) -> float:
    """T30 when sound loses `loss_per_m` along each axis.

    Sabine and Eyring assume one rate of decay. In a shoebox each direction has its own, and the
    slowest ones set the tail, which is why flat rooms ring longer than those formulas say.
    """
    rates = np.maximum(_octant() @ loss_per_m * SPEED_OF_SOUND, 1e-9)
    step_s = 8.1 / rates.min() / 127  # by then even the slowest has lost 35 dB
    left = np.exp(-np.outer(np.arange(128) * step_s, rates)) @ (1 / rates)
    return decay_time_s(10 * np.log10(left / left[0] + 1e-30), 1 / step_s, -5, -35)


def _typical_t30_s(responses: Real, rate: int) -> float:
    """Midway between the shortest and the longest T30 of (mics, samples)."""
    step = max(rate // 1000, 1)
    pieces = responses[:, : responses.shape[1] // step * step].reshape(len(responses), -1, step)
    curves = schroeder_db(np.einsum("mts,mts->mt", pieces, pieces))
    times = [decay_time_s(curve, rate / step, -5, -35) for curve in curves]
    return (min(times) + max(times)) / 2
