"""From scores to log-likelihood ratios, and from a false-accept rate to a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farfield.types import Flags, Real

_SHORTEST_S, _LONGEST_S = 1.0, 30.0
_SEEN = 20  # a quantile is trusted once this many impostors lie beyond it


def _shortness(seconds: Real) -> Real:
    return 1 / np.sqrt(np.clip(seconds, _SHORTEST_S, _LONGEST_S))


@dataclass(frozen=True)
class Calibration:
    """A line whose slope and offset move with how little speech either side of a trial has.

    Attributes:
        weights: The slope, its change with the enrolment's and with the test's 1/√seconds, and
            then the same three for the offset.
    """

    weights: tuple[float, ...]

    @classmethod
    def fit(
        cls, scores: Real, targets: Flags, enrolment_s: Real, test_s: Real, *, prior: float = 0.1
    ) -> "Calibration":
        """Logistic regression by Newton's method, weighted to a share `prior` of targets."""
        spread = scores.std() or 1.0
        shortness = np.column_stack([_shortness(enrolment_s), _shortness(test_s)])
        usual = shortness.mean(axis=0)
        context = np.column_stack([np.ones(len(scores)), shortness - usual])
        inputs = np.hstack([context * (scores / spread)[:, None], context])
        importance = np.where(targets, prior / targets.sum(), (1 - prior) / (~targets).sum())
        # The ridge keeps a small, perfectly separated set from claiming certainty.
        ridge = np.eye(6) * 0.01 / targets.sum()
        weights = np.zeros(6)
        for _ in range(50):
            belief = 0.5 + 0.5 * np.tanh((inputs @ weights + np.log(prior / (1 - prior))) / 2)
            gradient = inputs.T @ (importance * (belief - targets)) + ridge @ weights
            curvature = (inputs.T * (importance * belief * (1 - belief))) @ inputs + ridge
            step = np.linalg.solve(curvature, gradient)
            weights -= step / max(1, np.abs(inputs @ step).mean() / 2)
            if np.abs(step).max() < 1e-8:
                break
        lines = weights.reshape(2, 3) / [[spread], [1]]
        lines[:, 0] -= lines[:, 1:] @ usual
        return cls(tuple(lines.ravel().tolist()))

    def __call__(self, scores: Real, enrolment_s: Real, test_s: Real) -> Real:
        enrolment, test = _shortness(enrolment_s), _shortness(test_s)
        a, b, c, d, e, f = self.weights
        slope = np.maximum(a + b * enrolment + c * test, 0)
        return slope * scores + d + e * enrolment + f * test


@dataclass(frozen=True)
class ImpostorTail:
    """How high impostors score: a Gaussian that matches the upper tail of their scores."""

    mean: float
    spread: float

    @classmethod
    def fit(cls, conditions: Sequence[Real]) -> "ImpostorTail":
        """The tail of the worst of several conditions, given each one's impostor scores."""
        least = min(len(scores) for scores in conditions)
        rare = float(np.clip(_SEEN / least, 0.002, 0.05))
        rates = (5 * rare, rare)
        low, high = (max(np.quantile(s, 1 - rate) for s in conditions) for rate in rates)
        near, far = (-NormalDist().inv_cdf(rate) for rate in rates)
        spread = (high - low) / (far - near)
        return cls(float(high - far * spread), float(spread))

    def threshold(self, rate: float) -> float:
        """The score that a share `rate` of impostors pass."""
        return self.mean - self.spread * NormalDist().inv_cdf(rate)
