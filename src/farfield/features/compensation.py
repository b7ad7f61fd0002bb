"""Reverberation compensation by spectral subtraction (Jin et al., 3.1.1)."""

from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError
from farfield.types import Real


@dataclass(frozen=True)
class Compensation:
    """X(t, ω) = max(Y(t, ω) − a·g(ω)·Y(t − T, ω), b·Y(t, ω)), on magnitudes.

    Attributes:
        delay_s: T, after which sound counts as reverberation. The paper finds 20 to 40 ms alike.
        overestimation, floor: a and b.
        tilt: The 0.9 of g(ω) = |1 − 0.9e^{jω}|.
    """

    delay_s: float = 0.032
    overestimation: float = 1.0
    floor: float = 0.1
    tilt: float = 0.9

    def __post_init__(self) -> None:
        if not (
            0 < self.delay_s <= 1
            and 0 <= self.overestimation < 100
            and 0 < self.floor <= 1
            and abs(self.tilt) <= 1
        ):
            raise FarfieldError(
                f"T and b lie above 0 and up to 1, a from 0, and the tilt within ±1, unlike {self}"
            )

    def __call__(self, now: Real, before: Real) -> Real:
        """From (frames, bins) magnitudes, and those of `delay_s` earlier."""
        shape = abs(1 - self.tilt * np.exp(1j * np.linspace(0, np.pi, now.shape[1])))
        return np.maximum(
            now - (self.overestimation * shape).astype(np.float32) * before, self.floor * now
        )
