"""Finishing a back end on speakers that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from farfield.errors import FarfieldError
from farfield.metrics import det_curve, equal_error_rate
from farfield.speakers import Backend, Calibration, ImpostorTail
from farfield.training.examples import Label
from farfield.types import Flags, Index, Real

COHORT_SIZE = 3000
_MOST_A_SIDE = 4000


@dataclass(frozen=True, eq=False)
class Examples:
    """(examples, dims) embeddings with their labels."""

    vectors: Real
    labels: Sequence[Label]

    def __getitem__(self, part: slice) -> "Examples":
        return Examples(self.vectors[part], self.labels[part])

    def column(self, name: str) -> np.ndarray:
        return np.array([getattr(label, name) for label in self.labels])


def with_cohort(backend: Backend, examples: Examples) -> Backend:
    """Normalise scores against a sample of the training examples."""
    chosen = np.random.default_rng(0).permutation(len(examples.vectors))[:COHORT_SIZE]
    cohort = backend.projection(examples.vectors[chosen]).astype(np.float16).astype(np.float32)
    return replace(backend, cohort=cohort, closest=max(len(cohort) // 15, 30))


@dataclass(frozen=True, eq=False)
class HeldOutTrials:
    """Every held-out enrolment against every test.

    A speaker with several sessions is never tested against the session that enrolled them.
    """

    examples: Examples

    @cached_property
    def _sides(self) -> tuple[Index, Index]:
        enrols, rng = self.examples.column("enrols").astype(bool), np.random.default_rng(0)
        first, second = (rng.permutation(np.flatnonzero(side)) for side in (enrols, ~enrols))
        return first[: _MOST_A_SIDE // 4], second[:_MOST_A_SIDE]

    @cached_property
    def _kinds(self) -> tuple[Flags, Flags]:
        """(enrolments, tests): which trials are targets, and which impostors."""
        left, right = self._sides
        speakers = np.unique(self.examples.column("speaker"), return_inverse=True)[1]
        sessions = np.unique(self.examples.column("session"), return_inverse=True)[1]
        same = speakers[left, None] == speakers[right]
        targets = same & (sessions[left, None] != sessions[right])
        if len(np.unique(speakers[left[targets.any(axis=1)]])) < 2:
            targets = same
        if not targets.any() or same.all():
            raise FarfieldError("the held-out speakers have too little speech to calibrate on")
        return targets, ~same

    def _scores(self, backend: Backend) -> Real:
        (left, right), vectors = self._sides, self.examples.vectors
        seconds = self.examples.column("speech_s")
        enrolments = backend.enrolments(list(vectors[left, None]), seconds[left])
        return backend.score_all(enrolments, backend.tests(vectors[right], seconds[right]))

    def eer(self, backend: Backend) -> dict[str, float]:
        """By the view of the test."""
        scores, (targets, impostors) = self._scores(backend), self._kinds
        views = self.examples.column("view")[self._sides[1]]
        chosen = {str(view): (targets | impostors) & (views == view) for view in np.unique(views)}
        return {
            view: equal_error_rate(*det_curve(scores[trials], targets[trials]))
            for view, trials in chosen.items()
            if targets[trials].any()
        }

    def calibrated(self, backend: Backend) -> tuple[Backend, dict[str, Any]]:
        """The back end with its calibration and impostor tail, and notes on what was measured."""
        (left, right), (targets, impostors) = self._sides, self._kinds
        backend = replace(backend, calibration=None)
        seconds, views = self.examples.column("speech_s"), self.examples.column("view")
        rows, columns = np.nonzero(targets | impostors)
        calibration = Calibration.fit(
            self._scores(backend)[rows, columns].astype(float),
            targets[rows, columns],
            seconds[left][rows],
            seconds[right][columns],
        )
        backend = replace(backend, calibration=calibration)
        scores = self._scores(backend)
        tail = ImpostorTail.fit(
            [scores[impostors & (views[right] == v)] for v in set(views[right])]
        )
        notes = {
            "held_out_speakers": len(set(self.examples.column("speaker"))),
            "held_out_eer": {view: round(eer, 4) for view, eer in self.eer(backend).items()},
        }
        return replace(backend, tail=tail), notes
