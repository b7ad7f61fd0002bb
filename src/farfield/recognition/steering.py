"""Joint estimation (thesis 7.2): steer a beam all round, and ask where a voice fits best."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RectBivariateSpline

from farfield.geometry import unit_vectors
from farfield.localization import DirectionGrid
from farfield.types import Real

_STEP_DEG = 15


@dataclass(frozen=True, eq=False)
class SteeredScores:
    """A person's (elevations, azimuths) scores, a degree apart; NaN on a side not searched."""

    speaker: str
    azimuths_deg: Real
    elevations_deg: Real
    scores: Real

    @property
    def peak(self) -> tuple[float, float, float]:
        """The azimuth, the elevation and the score."""
        row, column = np.unravel_index(np.nanargmax(self.scores), self.scores.shape)
        angles = float(self.azimuths_deg[column]) % 360, float(self.elevations_deg[row])
        return *angles, float(self.scores[row, column])


def steer(mics: Real, names: list[str], score: Callable[[Real], Real]) -> list[SteeredScores]:
    """Each name's response, the highest first, given the (names, beams) `score` of (beams, 3)."""
    azimuths, elevations = np.arange(-30, 391, _STEP_DEG), np.arange(-60, 61, _STEP_DEG)
    side = DirectionGrid.for_array(mics).side
    side = np.zeros(3) if side is None else side
    # A flat array hears mirrored directions alike, so only one of each is tried.
    vectors = unit_vectors(azimuths, elevations[:, None]).reshape(-1, 3)
    vectors -= 2 * np.minimum(vectors @ side, 0)[:, None] * side
    tried, places = np.unique(vectors.round(6) + 0.0, axis=0, return_inverse=True)
    scores = score(tried)[:, places.ravel()].reshape(len(names), len(elevations), len(azimuths))

    around, up = np.arange(361.0), np.arange(-60.0, 61)
    unsearched = unit_vectors(around, up[:, None]) @ side < -1e-9
    smooth = (RectBivariateSpline(elevations, azimuths, each)(up, around) for each in scores)
    found = [
        SteeredScores(name, around, up, np.where(unsearched, np.nan, each))
        for name, each in zip(names, smooth)
    ]
    return sorted(found, key=lambda each: -each.peak[2])
