"""From two embeddings to a score: projection, cosine or PLDA, normalisation, calibration."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farfield.speakers.calibration import Calibration, ImpostorTail, qualities
from farfield.speakers.plda import Plda
from farfield.speakers.projection import Projection, unit_length
from farfield.types import Index, Real

_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Side:
    """One side of some trials, prepared so that a raw score is a dot product of `terms`.

    Attributes:
        terms: (count, width).
        usual, spread: (count,) mean and deviation of the scores against the closest cohort voices.
        qualities: (count, 2) for calibration.
    """

    terms: Real
    usual: Real
    spread: Real
    qualities: Real


@dataclass(frozen=True, eq=False)
class Backend:
    """Scoring for any embedder.

    Attributes:
        tail: How high impostors score, on the scale that this back end puts out.
        plda: Without it, scores are cosines.
        cohort: (voices, K) projected embeddings for adaptive score normalisation, of which the
            `closest` count.
        cleanness: (D + 1,) weights and offset that tell close speech (1) from distant (0).
        calibration: Without it, scores are not log-likelihood ratios.
    """

    projection: Projection
    tail: ImpostorTail
    plda: Plda | None = None
    cohort: Real | None = None
    closest: int = 200
    cleanness: Real | None = None
    calibration: Calibration | None = None

    @property
    def fingerprint(self) -> str:
        """The same for two back ends whose prepared sides are the same."""
        parts = [*vars(self.projection).values(), self.cohort, self.cleanness, self.closest]
        parts += [self.plda.mean, self.plda.between, self.plda.within] if self.plda else []
        return str(
            [zlib.crc32(np.ascontiguousarray(part).data) for part in parts if part is not None]
        )

    def enrolments(self, embeddings: Sequence[Sequence[Real]], seconds: Real) -> Side:
        """One speaker for each group of (D,) embeddings, with their seconds of speech in all."""
        counts = np.array([len(group) for group in embeddings])
        stacked = np.array([each for group in embeddings for each in group])
        each = np.column_stack([self.projection(stacked), self._cleanness(stacked)])
        means = np.add.reduceat(each, np.cumsum(counts) - counts) / counts[:, None]
        terms = self._enrolment_terms(means[:, :-1], counts)
        return self._side(terms, self._cohort_terms[1], qualities(seconds, means[:, -1]))

    def tests(self, embeddings: Sequence[Real] | Real, seconds: Real) -> Side:
        embeddings = np.asarray(embeddings)
        terms = self._test_terms(self.projection(embeddings))
        return self._side(
            terms, self._cohort_terms[0], qualities(seconds, self._cleanness(embeddings))
        )

    def score_all(self, enrolments: Side, tests: Side) -> Real:
        """(enrolments, tests) scores."""
        rows, columns = np.ogrid[: len(enrolments.terms), : len(tests.terms)]
        return self._finish(enrolments.terms @ tests.terms.T, enrolments, tests, rows, columns)

    def score_pairs(self, enrolments: Side, tests: Side, rows: Index, columns: Index) -> Real:
        """(trials,) scores of enrolment `rows[i]` against test `columns[i]`."""
        cells = len(enrolments.terms) * len(tests.terms)
        dense = cells <= min(50 * len(rows), 50_000_000)  # then one product beats gathering
        table = enrolments.terms @ tests.terms.T if dense else None
        scores = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), 8 * _BLOCK):
            part = slice(start, start + 8 * _BLOCK)
            row, column = rows[part], columns[part]
            if table is not None:
                raw = table[row, column]
            else:
                raw = np.einsum("tw,tw->t", enrolments.terms[row], tests.terms[column])
            scores[part] = self._finish(raw, enrolments, tests, row, column)
        return scores

    def _finish(self, raw: Real, enrolments: Side, tests: Side, row: Index, column: Index) -> Real:
        scores = (raw - enrolments.usual[row]) / enrolments.spread[row] / 2
        scores += (raw - tests.usual[column]) / tests.spread[column] / 2
        if self.calibration is None:
            return scores
        return self.calibration(scores, enrolments.qualities[row], tests.qualities[column])

    def _cleanness(self, embeddings: Real) -> Real:
        if self.cleanness is None:
            return np.zeros(len(embeddings))
        return unit_length(embeddings) @ self.cleanness[:-1] + self.cleanness[-1]

    def _enrolment_terms(self, means: Real, counts: Real) -> Real:
        terms = self.plda.enrolment_terms(means, counts) if self.plda else unit_length(means)
        return terms.astype(np.float32)

    def _test_terms(self, vectors: Real) -> Real:
        return (self.plda.test_terms(vectors) if self.plda else vectors).astype(np.float32)

    @cached_property
    def _cohort_terms(self) -> tuple[Real | None, Real | None]:
        if self.cohort is None:
            return None, None
        once = np.ones(len(self.cohort))
        return self._enrolment_terms(self.cohort, once), self._test_terms(self.cohort)

    def _side(self, terms: Real, cohort: Real | None, quality: Real) -> Side:
        usual, spread = np.zeros(len(terms), np.float32), np.ones(len(terms), np.float32)
        if cohort is not None:
            rank = max(len(cohort) - self.closest, 0)
            for start in range(0, len(terms), _BLOCK):
                part = slice(start, start + _BLOCK)
                top = np.partition(terms[part] @ cohort.T, rank, axis=1)[:, rank:]
                usual[part], spread[part] = top.mean(axis=1), top.std(axis=1) + 1e-6
        return Side(terms, usual, spread, quality)
