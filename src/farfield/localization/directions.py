"""The directions that an array can tell apart."""

from dataclasses import dataclass

import numpy as np

from farfield.geometry import SPEED_OF_SOUND, unit_vectors
from farfield.types import Real

_FLAT = 0.02  # an extent under this share of the largest counts as none


def spanned_axes(mics: Real) -> tuple[Real, Real | None]:
    """The axes along which an array extends, and the side searched if they are under three."""
    _, extents, axes = np.linalg.svd(mics - mics.mean(axis=0))
    spanned = axes[: np.count_nonzero(extents > _FLAT * extents[0])]
    if len(spanned) == 3:
        return spanned, None
    # A flat array looks up if it can; a line looks sideways, since talkers are around it.
    preferred = np.eye(3)[[2, 1, 0] if len(spanned) == 2 else [1, 0]]
    across = preferred - preferred @ spanned.T @ spanned
    side = across[np.argmax(np.linalg.norm(across, axis=1) > 0.5)]
    return spanned, side / np.linalg.norm(side)


@dataclass(frozen=True, eq=False)
class DirectionGrid:
    """(directions, 3) unit vectors. A line or a plane hears both its sides alike: one is kept."""

    vectors: Real
    side: Real | None

    @classmethod
    def for_array(cls, mics: Real, step_deg: float = 2.5) -> "DirectionGrid":
        spanned, side = spanned_axes(mics)
        if side is not None and len(spanned) == 1:
            angles = np.radians(np.arange(0, 180.1, step_deg / 2))[:, None]
            return cls(np.cos(angles) * spanned[0] + np.sin(angles) * side, side)
        rings = []
        for elevation in np.arange(-90, 90.1, 2 * step_deg):
            count = max(round(360 / step_deg * np.cos(np.radians(elevation))), 1)
            rings.append(unit_vectors(np.arange(count) * 360 / count, elevation))
        vectors = np.concatenate(rings)
        return cls(vectors if side is None else vectors[vectors @ side > -1e-9], side)

    @property
    def half_space(self) -> str | None:
        """The side that is searched, such as '+z'; None if all are."""
        if self.side is None:
            return None
        axis = int(np.abs(self.side).argmax())
        return "+-"[int(self.side[axis] < 0)] + "xyz"[axis]


def direction_from_delays(mics: Real, delays_s: Real) -> Real:
    """The (3,) direction of the plane wave that fits (mics,) delays best."""
    spanned, side = spanned_axes(mics)
    places = (mics - mics.mean(axis=0)) @ spanned.T
    vector = np.linalg.lstsq(places, -SPEED_OF_SOUND * delays_s)[0] @ spanned
    if side is not None:
        vector = vector + side * np.sqrt(max(1 - vector @ vector, 0))
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
