"""Finishing a back end on speakers that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from farfield.errors import FarfieldError
from farfield.metrics import det_curve, equal_error_rate
from farfield.speakers import AnyBackend, Backend, Calibration, ImpostorTail
from farfield.speakers.projection import unit_length
from farfield.training.examples import Label
from farfield.types import Flags, Index, Real

Scorer = TypeVar("Scorer", bound=AnyBackend)
COHORT_SIZE = 3000
_SIMILAR_SHARE = 0.2
_LONG_S = 3.0


@dataclass(frozen=True, eq=False)
class Examples:
    """(examples, dims) embeddings with their labels."""

    vectors: Real
    labels: Sequence[Label]

    def column(self, name: str) -> np.ndarray:
        return np.array([getattr(label, name) for label in self.labels])


def with_cohort(backend: Backend, examples: Examples) -> Backend:
    """Normalise scores against a sample of the training examples."""
    chosen = np.random.default_rng(0).permutation(len(examples.vectors))[:COHORT_SIZE]
    cohort = backend.projection(examples.vectors[chosen]).astype(np.float16).astype(np.float32)
    return replace(backend, cohort=cohort, closest=max(len(cohort) // 15, 30))


def with_cleanness(backend: Backend, examples: Examples) -> Backend:
    """Learn to tell clean examples from the rest, by ridge regression."""
    clean = np.char.startswith(examples.column("view"), "clean")
    if clean.all() or not clean.any():
        return backend
    inputs = np.column_stack([unit_length(examples.vectors), np.ones(len(clean))])
    weighted = inputs.T / np.where(clean, clean.mean(), 1 - clean.mean())
    weights = np.linalg.solve(weighted @ inputs + np.eye(inputs.shape[1]), weighted @ clean)
    return replace(backend, cleanness=weights)


@dataclass(frozen=True, eq=False)
class HeldOutTrials:
    """Every held-out enrolment against every test.

    A speaker with several sessions is never tested against the session that enrolled them.
    """

    examples: Examples
    most: int = 4000  # tests, and a quarter as many enrolments

    @cached_property
    def _sides(self) -> tuple[Index, Index]:
        enrols, rng = self.examples.column("enrols").astype(bool), np.random.default_rng(0)
        first, second = (rng.permutation(np.flatnonzero(side)) for side in (enrols, ~enrols))
        return first[: self.most // 4], second[: self.most]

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

    def _prepared(self, backend: AnyBackend) -> tuple[Any, Any]:
        (left, right), vectors = self._sides, self.examples.vectors
        seconds = self.examples.column("speech_s")
        enrolments = backend.enrolments(list(vectors[left, None]), seconds[left])
        return enrolments, backend.tests(list(vectors[right]), seconds[right])

    def eer(self, backend: AnyBackend) -> dict[str, float]:
        """By the view of the test."""
        return self._eer(backend.score_all(*self._prepared(backend)))

    def _eer(self, scores: Real) -> dict[str, float]:
        targets, impostors = self._kinds
        views = self.examples.column("view")[self._sides[1]]
        chosen = {str(view): (targets | impostors) & (views == view) for view in np.unique(views)}
        return {
            view: equal_error_rate(*det_curve(scores[trials], targets[trials]))
            for view, trials in chosen.items()
            if targets[trials].any()
        }

    def _similar_voices(self, scores: Real) -> Flags:
        """The impostor trials between the pairs of speakers who sound most alike.

        A corpus mixes sexes, accents and microphones, so most of its pairs are easy. The people
        whom a user must tell apart share a language and a room.
        """
        (left, right), impostors = self._sides, self._kinds[1]
        speakers = np.unique(self.examples.column("speaker"), return_inverse=True)[1]
        pairs = (speakers[left, None] * len(speakers) + speakers[right])[impostors]
        pairs = np.unique(pairs, return_inverse=True)[1]
        likeness = np.bincount(pairs, scores[impostors]) / np.bincount(pairs)
        kept = max(round(_SIMILAR_SHARE * len(likeness)), min(len(likeness), 20))
        similar = impostors.copy()
        similar[impostors] = (likeness >= np.sort(likeness)[-kept])[pairs]
        return similar

    def _cautious_tail(self, scores: Real, conditions: list[Flags]) -> ImpostorTail:
        """A few look-alike pairs set a tail, so other people may well have a heavier one.

        Speakers are resampled, and the tail that 99 in 100 resamples stay under is kept.
        """
        (left, right), rng = self._sides, np.random.default_rng(0)
        names, speakers = np.unique(self.examples.column("speaker"), return_inverse=True)
        trials = [np.nonzero(condition) for condition in conditions if condition.any()]
        tails = [ImpostorTail.fit([scores[each] for each in trials])]
        for draws in rng.multinomial(len(names), np.full(len(names), 1 / len(names)), 300):
            times = draws[speakers]
            drawn = [scores[r, c].repeat(times[left[r]] * times[right[c]]) for r, c in trials]
            if all(len(each) for each in drawn):
                tails.append(ImpostorTail.fit(drawn))
        return sorted(tails, key=lambda tail: tail.threshold(0.01))[len(tails) * 99 // 100]

    def calibrated(self, backend: Scorer) -> tuple[Scorer, dict[str, Any]]:
        """The back end with its calibration and impostor tail, and notes on what was measured."""
        (left, right), targets = self._sides, self._kinds[0]
        backend = replace(backend, calibration=None)
        enrolments, tests = self._prepared(backend)
        raw = backend.score_all(enrolments, tests)
        impostors = self._similar_voices(raw)
        views = self.examples.column("view")
        rows, columns = np.nonzero(targets | impostors)
        calibration = Calibration.fit(
            raw[rows, columns].astype(float),
            targets[rows, columns],
            enrolments.qualities[rows],
            tests.qualities[columns],
        )
        scores = calibration(raw, enrolments.qualities[:, None], tests.qualities[None])
        long = self.examples.column("speech_s")[right] >= _LONG_S
        close = np.char.startswith(views, "clean")

        def tail_of(pairs: list[tuple[Flags, str]]) -> ImpostorTail:
            conditions = [
                impostors & np.outer(enrolled[left], (views[right] == view) & lengths)
                for enrolled, view in pairs
                for lengths in (long, ~long)
            ]
            return self._cautious_tail(scores, conditions)

        # An impostor does best against an enrolment in their own condition, and at some length.
        tail = tail_of([(views == view, view) for view in np.unique(views)])
        # Where other held-out speakers talk too, a supposed impostor may really be there. That
        # only adds caution above, but would hide how much lower distant impostors score.
        others = ("clean", "rival", "babble")
        distant = [(close, view) for view in np.unique(views) if not view.startswith(others)]
        if getattr(backend, "cleanness", None) is not None and close.any() and distant:
            tail = replace(tail, mismatched=tail_of(distant))
        notes = {
            "held_out_speakers": len(set(self.examples.column("speaker"))),
            "held_out_eer": {view: round(eer, 4) for view, eer in self._eer(scores).items()},
        }
        return replace(backend, calibration=calibration, tail=tail), notes
