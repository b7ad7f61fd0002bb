"""A Gaussian mixture for each speaker: by EM (Jin et al.), or adapted from a UBM (thesis 2.2, 2.3).

A recording is a (frames, 1 + features) array, whose first column is the frame's channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.speakers.calibration import Calibration, ImpostorTail, qualities
from farfield.speakers.gmm import Gmm, adapt_means, fit_gmm
from farfield.types import Index, Real

COMBINATIONS = ("data-all", "data", "decision", "both")
_FRAMES_A_COMPONENT = 20  # a short enrolment gets fewer components than were asked for


@dataclass(frozen=True)
class Combination:
    """How an enrolment's channels become models (Jin et al., 4.1).

    Attributes:
        method: `data-all` trains one model on everything; `data` on an equal share of each
            channel, as much in all as one channel has. `decision` trains one a channel and adds
            their scores. `both` adds those and the score of `data`, half and half.
        weights: Of the decisions, by channel number. By default they are equal.
    """

    method: str = "data-all"
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.method not in COMBINATIONS:
            raise FarfieldError(f"no combination '{self.method}'; choose {listed(COMBINATIONS)}")
        if self.weights is not None and self.method not in ("decision", "both"):
            raise FarfieldError("channel weights are for the combinations 'decision' and 'both'")
        if self.weights is not None and not all(0 <= each < np.inf for each in self.weights):
            raise FarfieldError(f"channel weights are 0 or more, unlike {listed(self.weights)}")

    def training_sets(self, recording: Real) -> list[tuple[float, Real]]:
        """The weight and the (frames, features) of each model."""
        if self.method == "data-all":
            return [(1.0, recording[:, 1:])]
        numbers = np.unique(recording[:, 0]).astype(int)
        channels = [recording[recording[:, 0] == number, 1:] for number in numbers]
        # Each channel gives another part of the speech, so that every word is heard once.
        mixed = np.vstack(
            [np.array_split(each, len(channels))[n] for n, each in enumerate(channels)]
        )
        if self.method == "data":
            return [(1.0, mixed)]
        given = np.ones(numbers.max() + 1) if self.weights is None else np.array(self.weights)
        if len(given) <= numbers.max() or not given[numbers].any():
            raise FarfieldError(
                f"the weights {listed(given)} do not cover the enrolled channels {listed(numbers)}"
            )
        share = 0.5 if self.method == "both" else 1.0
        decisions = list(zip(share * given[numbers] / given[numbers].sum(), channels))
        return decisions + [(0.5, mixed)] * (self.method == "both")


@dataclass(frozen=True, eq=False)
class Models:
    """For each speaker, their mixtures with the weights of their scores."""

    mixtures: list[list[tuple[float, Gmm]]]
    qualities: Real


@dataclass(frozen=True, eq=False)
class Tests:
    """Each test's frames, and their mean log-likelihood without a speaker's model."""

    frames: list[Real]
    background: Real
    qualities: Real


@dataclass(frozen=True, eq=False)
class MixtureBackend:
    """A score is the mean log-likelihood of a frame, less that under the background.

    Attributes:
        ubm: Without it, each speaker's mixture is trained from nothing, the background is a test's
            own Gaussian, and the set of speakers is closed.
        tail: None for a closed set.
    """

    ubm: Gmm | None = None
    components: int = 128
    relevance: float = 16.0
    combination: Combination = Combination()
    tail: ImpostorTail | None = None
    calibration: Calibration | None = None

    def enrolments(self, embeddings: Sequence[Sequence[Real]], seconds: Real) -> Models:
        sets = (self.combination.training_sets(np.vstack(list(each))) for each in embeddings)
        mixtures = [[(weight, self._trained(frames)) for weight, frames in each] for each in sets]
        return Models(mixtures, qualities(seconds, np.zeros(len(seconds))))

    def tests(self, embeddings: Sequence[Real], seconds: Real) -> Tests:
        frames = [each[:, 1:] for each in embeddings]
        background = [
            (self.ubm or fit_gmm(each, 1)).log_likelihoods(each).mean() for each in frames
        ]
        return Tests(frames, np.array(background), qualities(seconds, np.zeros(len(seconds))))

    def score_all(self, enrolments: Models, tests: Tests) -> Real:
        shape = len(enrolments.mixtures), len(tests.frames)
        return self.score_pairs(enrolments, tests, *np.indices(shape).reshape(2, -1)).reshape(shape)

    def score_pairs(self, enrolments: Models, tests: Tests, rows: Index, columns: Index) -> Real:
        scores, order = -tests.background[columns], np.argsort(rows, kind="stable")
        for trials in (
            np.split(order, np.flatnonzero(np.diff(rows[order])) + 1) if len(rows) else ()
        ):
            for some in np.array_split(trials, len(trials) // 256 + 1):
                lengths = np.array([len(tests.frames[column]) for column in columns[some]])
                frames = np.concatenate([tests.frames[column] for column in columns[some]])
                for weight, gmm in enrolments.mixtures[rows[some[0]]]:
                    sums = np.add.reduceat(
                        gmm.log_likelihoods(frames), np.cumsum(lengths) - lengths
                    )
                    scores[some] += weight * sums / lengths
        if self.calibration is None:
            return scores
        return self.calibration(scores, enrolments.qualities[rows], tests.qualities[columns])

    def _trained(self, frames: Real) -> Gmm:
        if self.ubm:
            return adapt_means(self.ubm, frames, self.relevance)
        return fit_gmm(
            frames,
            min(self.components, len(frames) // _FRAMES_A_COMPONENT),
            passes=(1, 8),
            floor=0.01,
        )
