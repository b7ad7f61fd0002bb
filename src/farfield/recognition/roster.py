"""Scoring talkers against known people, and deciding who they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError
from farfield.recognition.voiceprints import Heard, Voiceprint
from farfield.speakers import Backend, Side
from farfield.types import Real

VERIFY_RATE = 0.01
IDENTIFY_RATE = 0.05


@dataclass(frozen=True)
class Talker:
    """One voice in a recording.

    Attributes:
        speaker: None if it is nobody known, or not the person claimed.
        score: Against the closest or the claimed person; None if nobody is enrolled.
        threshold: What the score had to pass.
    """

    speaker: str | None
    score: float | None
    azimuth_deg: float | None
    elevation_deg: float | None
    speech_s: float
    threshold: float | None


@dataclass(frozen=True)
class Result:
    """The answer for one recording.

    Attributes:
        talkers: Best first. Empty if there is too little speech.
        calibrated: Whether scores are log-likelihood ratios. If not, they are cosines.
    """

    recording: str
    speech_s: float
    talkers: tuple[Talker, ...]
    calibrated: bool

    @property
    def speaker(self) -> str | None:
        """The best talker's name."""
        return self.talkers[0].speaker if self.talkers else None

    @property
    def accepted(self) -> bool:
        return self.speaker is not None


def enrolment_side(backend: Backend, people: Sequence[Sequence[Voiceprint]]) -> Side:
    embeddings = [np.array([each.embedding for each in person]) for person in people]
    seconds = np.array([sum(each.speech_s for each in person) for person in people])
    return backend.enrolments(embeddings, seconds)


def talker_side(backend: Backend, talkers: Sequence[Voiceprint]) -> Side:
    seconds = np.array([talker.speech_s for talker in talkers])
    return backend.tests(np.array([talker.embedding for talker in talkers]), seconds)


def price_of_tries(backend: Backend, tries: Real | int) -> Real:
    """What the best of several talkers' scores gives up: each had only 1/tries of the prior."""
    return np.log(tries) * (backend.calibration is not None)


def checked_rate(rate: float | None, default: float) -> float:
    if rate is not None and not 0 < rate < 1:
        raise FarfieldError(f"a false-accept rate lies between 0 and 1, as in 0.01, not {rate:g}")
    return rate or default


class Roster:
    """Known people, prepared once for scoring."""

    def __init__(self, backend: Backend, people: Mapping[str, Sequence[Voiceprint]]) -> None:
        self.backend, self.names = backend, list(people)
        self._side = enrolment_side(backend, list(people.values())) if people else None

    def decide(self, heard: Heard, rate: float, claimed: str | None = None) -> Result:
        """Name the talkers, so that a recording of strangers gets a name in a share `rate`."""
        calibrated = self.backend.calibration is not None
        tries = len(heard.talkers)
        if self._side is None or not tries:
            unknown = tuple(_talker(each, None, None, None) for each in heard.talkers)
            return Result(heard.recording, heard.speech_s, unknown, calibrated)

        scores = self.backend.score_all(self._side, talker_side(self.backend, heard.talkers))
        scores, names = scores - price_of_tries(self.backend, tries), self.names
        if claimed is not None:
            scores, names = scores[[names.index(claimed)]], [claimed]
        chances = len(names) * (1 if calibrated else tries)
        threshold = self.backend.tail.threshold(-np.expm1(np.log1p(-rate) / chances))
        talkers: list[Talker] = []
        for column in np.argsort(-scores.max(axis=0), kind="stable"):
            row = scores[:, column].argmax()
            # Nobody is in two places: a name goes to the talker who fits it best.
            free = all(talker.speaker != names[row] for talker in talkers)
            name = names[row] if free and scores[row, column] > threshold else None
            talkers.append(
                _talker(heard.talkers[column], name, float(scores[row, column]), threshold)
            )
        return Result(heard.recording, heard.speech_s, tuple(talkers), calibrated)


def _talker(
    voiceprint: Voiceprint, name: str | None, score: float | None, threshold: float | None
) -> Talker:
    bearing = voiceprint.bearing
    direction = (bearing.azimuth_deg, bearing.elevation_deg) if bearing else (None, None)
    return Talker(name, score, *direction, voiceprint.speech_s, threshold)
