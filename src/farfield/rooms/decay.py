"""The decay of sound in a room: Schroeder's curve, its slope, and the noise under it."""

from dataclasses import dataclass

import numpy as np

from farfield.types import Real


def schroeder_db(energy: Real, beyond: float = 0.0) -> Real:
    """(..., samples) level of all the energy still to come, with `beyond` after the last."""
    left = np.cumsum(energy[..., ::-1], axis=-1, dtype=float)[..., ::-1] + beyond + 1e-300
    return 10 * np.log10(left / left[..., :1])


def _line(levels_db: Real) -> tuple[float, float]:
    """The least-squares slope a sample, and the level at the first."""
    places = np.arange(len(levels_db)) - (len(levels_db) - 1) / 2
    slope = places @ levels_db / (places @ places)
    return float(slope), float(levels_db.mean() + slope * places[0])


def decay_time_s(curve_db: Real, rate: float, top_db: float, bottom_db: float) -> float:
    """The time to fall 60 dB at the curve's slope between two levels; NaN if it has none."""
    stretch = curve_db[(curve_db <= top_db) & (curve_db >= bottom_db)]
    if len(stretch) < 2 or curve_db[-1] > bottom_db or stretch[0] == stretch[-1]:
        return np.nan
    return -60 / (_line(stretch)[0] * rate)


@dataclass(frozen=True)
class Decay:
    """The energy of a response with its noise taken out.

    Attributes:
        energy: (samples,) up to where the decay sinks into the noise.
        beyond: The energy that the decay would have had after that.
        range_db: How far the decay's start stands above the noise.
    """

    energy: Real
    beyond: float
    range_db: float

    @classmethod
    def of(cls, energy: Real, rate: int) -> "Decay":
        """Lundeby's method: alternate between the noise's level and where the decay meets it."""
        energy = energy[: np.flatnonzero(energy)[-1] + 1] if energy.any() else energy
        step = max(min(rate // 100, len(energy) // 20), 1)
        tail = len(energy) * 9 // 10
        found, noise_from = cls(energy, 0.0, 0.0), tail
        for _ in range(4):
            noise = energy[noise_from:].mean() + 1e-300
            blocks = energy[: len(energy) // step * step].reshape(-1, step).mean(axis=1)
            above_db = 10 * np.log10(blocks / noise + 1e-30)
            peak = int(above_db.argmax())
            # The last block that stays clear of the noise, so that gaps between echoes pass.
            end = peak + int(np.count_nonzero(np.maximum.accumulate(above_db[peak:][::-1]) > 10))
            first = min(peak + int(np.argmax(above_db[peak:] < 35)), end - 4)
            first = max(first, peak)
            if end - first < 2:
                break
            slope, level = _line(np.maximum(above_db[first:end], 0))
            if slope >= 0:
                break
            meeting = int(np.clip((first + 0.5 - level / slope) * step, step, len(energy)))
            fall_db = -slope / step
            left_db = level - fall_db * (meeting - (first + 0.5) * step)
            beyond = noise * 10 ** (left_db / 10) * 10 / (np.log(10) * fall_db)
            # A response cut off in mid-decay ends in more decay, which is not noise.
            floor = noise if meeting + 5 / fall_db < tail else 0
            found = cls(energy[:meeting] - floor, beyond, float(above_db[peak]))
            noise_from = min(int(meeting + 10 / fall_db), tail)
            step = int(np.clip(2 / fall_db, 1, max(len(energy) // 20, 1)))
        return found

    def time_s(self, rate: int, top_db: float, bottom_db: float) -> float:
        """The decay time between two levels; NaN unless the noise lies 10 dB below the lower."""
        if self.range_db < 10 - bottom_db:
            return np.nan
        with np.errstate(invalid="ignore"):
            return decay_time_s(schroeder_db(self.energy, self.beyond), rate, top_db, bottom_db)

    def early_share(self, samples: int) -> float:
        """The share of all energy that comes within the first `samples`."""
        total = self.energy.sum() + self.beyond
        return float(self.energy[:samples].sum() / total) if total > 0 else np.nan
