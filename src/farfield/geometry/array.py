"""A microphone array: where its microphones are, and which channels carry them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.geometry.steering import SPEED_OF_SOUND, distances_m, penalized_distances
from farfield.types import Real

MAX_MICS = 256
MAX_APERTURE_M = 30.0
# No array has all its microphones this far apart, but one written in centimetres seems to.
MAX_SPACING_M = 3.0
MAX_EVEN_SPACING_M = 1.5  # for three or more in a row or a ring, at equal steps


@dataclass(frozen=True, eq=False)
class MicArray:
    """Microphone positions, and their place in the stream of the device that carries them.

    Attributes:
        positions: (mics, 3) in metres. (mics, 2) is taken to lie at z = 0.
        channels: The channel of each microphone. By default 0, 1, 2 and so on.
        stream_channels: How many channels the device delivers, microphones or not.
        playback: Channels that carry what the device's own loudspeaker plays.
    """

    positions: Real
    name: str = "the array"
    channels: tuple[int, ...] = ()
    stream_channels: int = 0
    playback: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        positions = _checked(self.positions, self.name)
        object.__setattr__(self, "positions", positions)
        object.__setattr__(self, "channels", self.channels or tuple(range(len(positions))))
        object.__setattr__(self, "stream_channels", self.stream_channels or len(positions))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def aperture_m(self) -> float:
        return float(distances_m(self.positions, self.positions).max())

    @property
    def spacing_m(self) -> float:
        """The distance between the two closest microphones."""
        return float(_gaps_m(self.positions).min())

    @property
    def aliasing_hz(self) -> float:
        """Above this, even the closest microphones are over half a wavelength apart."""
        return SPEED_OF_SOUND / (2 * self.spacing_m)

    def rotated(self, angle_deg: float) -> "MicArray":
        """Turned counter-clockwise about the z axis."""
        cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        return replace(self, positions=self.positions @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def mirrored(self) -> "MicArray":
        """With y negated, as when the board is mounted upside down."""
        return replace(self, positions=self.positions * [1, -1, 1])

    def nearness(self, talker: Sequence[float], facing_deg: float) -> list[float]:
        """A weight a channel: one over Jin et al.'s distance from a talker who faces an azimuth."""
        offsets = replace(self, positions=self.positions - talker).rotated(90 - facing_deg)
        weights = np.zeros(self.stream_channels)
        weights[list(self.channels)] = 1 / penalized_distances(offsets.positions)
        return weights.tolist()

    def place(self, total: int, used: Sequence[int], recording: str) -> dict[int, Real]:
        """The position of each microphone among the `used` of a recording's `total` channels."""
        if total == self.stream_channels:
            carriers: Sequence[int] = self.channels
        elif total == len(self):
            carriers = range(total)
        elif len(used) == len(self):
            carriers = used
        else:
            expected = " or ".join(map(str, sorted({len(self), self.stream_channels})))
            raise FarfieldError(
                f"{recording} has {total} channels, but {self.name} explains {expected}: "
                "give the right array, or pick the microphones with --use-channels"
            )
        known = dict(zip(carriers, self.positions))
        if not (placed := {number: known[number] for number in used if number in known}):
            raise FarfieldError(f"channels {listed(used)} are not microphones of {self.name}")
        return placed

    def playback_among(self, total: int, used: Sequence[int]) -> list[int]:
        """The playback channels among the `used`, if a recording is the device's whole stream."""
        return [each for each in self.playback if total == self.stream_channels and each in used]


def _gaps_m(positions: Real) -> Real:
    return distances_m(positions, positions) + np.diag(np.full(len(positions), np.inf))


def _checked(rows: Real, name: str) -> Real:
    try:
        positions = np.array(rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise FarfieldError(f"{name}: positions are rows of x y or x y z") from error
    if positions.ndim != 2 or positions.shape[1] not in (2, 3):
        raise FarfieldError(f"{name}: positions are rows of x y or x y z, not {positions.shape}")
    if not 1 <= len(positions) <= MAX_MICS:
        raise FarfieldError(f"{name} has {len(positions)} microphones; the limit is {MAX_MICS}")
    if not np.isfinite(positions).all():
        raise FarfieldError(f"{name}: a position is not a finite number")
    positions = np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])
    if len(positions) == 1:
        return positions
    gaps, span = _gaps_m(positions), np.ptp(positions, axis=0).max()
    if gaps.min() < 1e-4:
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        raise FarfieldError(f"{name}: microphones {first} and {second} are at the same place")
    even = len(positions) > 2 and np.ptp(gaps.min(axis=1)) < 0.05 * gaps.min()
    if span > MAX_APERTURE_M or gaps.min() > (MAX_EVEN_SPACING_M if even else MAX_SPACING_M):
        raise FarfieldError(
            f"{name} spans {span:g} and its closest microphones are {gaps.min():.3g} apart, "
            "which looks like millimetres or centimetres: give positions in metres"
        )
    return positions
