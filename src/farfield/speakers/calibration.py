"""From scores to log-likelihood ratios, and from a false-accept rate to a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from farfield.types import Flags, Real

_SHORTEST_S, _LONGEST_S = 1.0, 30.0
_SEEN = 20  # a quantile is trusted once this many impostors lie beyond it


def qualities(seconds: Real, cleanness: Real) -> Real:
    """(count, 2): what calibration allows for on one side of a trial."""
    shortness = 1 / np.sqrt(np.clip(seconds, _SHORTEST_S, _LONGEST_S))
    return np.column_stack([shortness, np.clip(cleanness, 0, 1)]).astype(np.float32)


def mismatches(enrolments: Real, tests: Real) -> Real:
    """(enrolments, tests) from 0 to 1: how much closer each enrolment sounds than each test."""
    return np.maximum(enrolments[:, 1:] - tests[:, 1], 0)


def _context(enrolments: Real, tests: Real) -> list[Real]:
    """The last term is for two clean or two distant recordings, which score high for that alone."""
    (short, clean), (shorter, cleaner) = np.moveaxis(enrolments, -1, 0), np.moveaxis(tests, -1, 0)
    return [short, shorter, clean, cleaner, clean * cleaner]


@dataclass(frozen=True)
class Calibration:
    """A line whose slope and offset move with the `qualities` of both sides of a trial.

    Attributes:
        slope, offset: A constant, then a weight for each term of the context.
    """

    slope: Sequence[float]
    offset: Sequence[float]

    @classmethod
    def fit(
        cls, scores: Real, targets: Flags, enrolments: Real, tests: Real, *, prior: float = 0.1
    ) -> "Calibration":
        """Logistic regression by Newton's method, weighted to a share `prior` of targets."""
        spread = scores.std() or 1.0
        context = np.column_stack(_context(enrolments, tests)).astype(float)
        usual = context.mean(axis=0)
        context = np.column_stack([np.ones(len(scores)), context - usual])
        inputs = np.hstack([context * (scores / spread)[:, None], context])
        importance = np.where(targets, prior / targets.sum(), (1 - prior) / (~targets).sum())
        # The ridge keeps a small, perfectly separated set from claiming certainty.
        ridge = np.eye(inputs.shape[1]) * 0.01 / targets.sum()
        weights = np.zeros(inputs.shape[1])
        for _ in range(50):
            belief = 0.5 + 0.5 * np.tanh((inputs @ weights + np.log(prior / (1 - prior))) / 2)
            gradient = inputs.T @ (importance * (belief - targets)) + ridge @ weights
            curvature = (inputs.T * (importance * belief * (1 - belief))) @ inputs + ridge
            step = np.linalg.solve(curvature, gradient)
            weights -= step / max(1, np.abs(inputs @ step).mean() / 2)
            if np.abs(step).max() < 1e-8:
                break
        lines = weights.reshape(2, -1) / [[spread], [1]]
        lines[:, 0] -= lines[:, 1:] @ usual
        return cls(*([float(weight) for weight in line] for line in lines))

    def __call__(self, scores: Real, enrolments: Real, tests: Real) -> Real:
        context = _context(enrolments, tests)
        slope, offset = (
            line[0] + sum(weight * term for weight, term in zip(line[1:], context))
            for line in (self.slope, self.offset)
        )
        return np.maximum(slope, 0) * scores + offset


@dataclass(frozen=True)
class ImpostorTail:
    """How high impostors score: a Gaussian that matches the upper tail of their scores.

    Attributes:
        mismatched: The tail for a close enrolment against a distant test, where it is lower.
    """

    mean: float
    spread: float
    mismatched: "ImpostorTail | None" = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "ImpostorTail":
        other = fields.get("mismatched")
        return cls(fields["mean"], fields["spread"], cls.from_dict(other) if other else None)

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

    def threshold(self, rate: float, mismatch: float = 0) -> float:
        """The score that a share `rate` of impostors pass, at a `mismatch` from 0 to 1."""
        matched = self.mean - self.spread * NormalDist().inv_cdf(rate)
        return matched + mismatch * (
            (self.mismatched.threshold(rate) if self.mismatched else matched) - matched
        )
