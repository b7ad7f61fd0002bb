"""Scoring talkers against known people, and deciding who they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from farfield.errors import FarfieldError
from farfield.recognition.voiceprints import Heard, Voiceprint
from farfield.speakers import AnyBackend, Side
from farfield.speakers.calibration import mismatches
from farfield.types import Real

VERIFY_RATE = 0.01
IDENTIFY_RATE = 0.05


@dataclass(frozen=True)
class Talker:
    """One voice in a recording.

    Attributes:
        speaker: None if it is nobody known, or not the person claimed.
        score: Against the closest or the claimed person; None if nobody is enrolled.
        threshold: What the score had to pass; None in a closed set.
    """

    speaker: str | None
    score: float | None
    azimuth_deg: float | None
    elevation_deg: float | None
    speech_s: float
    threshold: float | None
    position_m: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Result:
    """The answer for one recording.

    Attributes:
        talkers: Best first. Empty if there is too little speech.
        calibrated: Whether scores are log-likelihood ratios. If not, they are a network's
            cosines or a GMM's log-likelihoods.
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


# A back end's prepared sides are its own business: they only ever go back to it.
def enrolment_side(backend: AnyBackend, people: Sequence[Sequence[Voiceprint]]) -> Any:
    seconds = np.array([sum(each.speech_s for each in person) for person in people])
    return backend.enrolments([[each.embedding for each in person] for person in people], seconds)


def talker_side(backend: AnyBackend, talkers: Sequence[Voiceprint]) -> Any:
    seconds = np.array([talker.speech_s for talker in talkers])
    return backend.tests([talker.embedding for talker in talkers], seconds)


def price_of_tries(backend: AnyBackend, tries: Real | int) -> Real:
    """What the best of several talkers' scores gives up: each had only 1/tries of the prior."""
    return np.log(tries) * (backend.calibration is not None)


def checked_rate(rate: float | None, default: float) -> float:
    if rate is not None and not 0 < rate < 1:
        raise FarfieldError(f"a false-accept rate lies between 0 and 1, as in 0.01, not {rate:g}")
    return rate or default


class Roster:
    """Known people, prepared once for scoring."""

    def __init__(self, backend: AnyBackend, people: Mapping[str, Sequence[Voiceprint]]) -> None:
        self.backend, self.names = backend, list(people)
        self._side = enrolment_side(backend, list(people.values())) if people else None

    def packed(self) -> bytes:
        """For `unpacked`, with the same back end, which must be one for embeddings."""
        names = np.frombuffer("\n".join(self.names).encode(), np.uint8)
        arrays = {key: np.ascontiguousarray(value) for key, value in vars(self._side).items()}
        return safetensors.numpy.save(arrays | {"names": names})

    @classmethod
    def unpacked(cls, backend: AnyBackend, data: bytes) -> "Roster":
        roster, arrays = cls(backend, {}), safetensors.numpy.load(data)
        roster.names = arrays.pop("names").tobytes().decode().split("\n")
        roster._side = Side(**arrays)
        return roster

    def decide(self, heard: Heard, rate: float, claimed: str | None = None) -> Result:
        """Name the talkers, so that a recording of strangers gets a name in a share `rate`."""
        talkers = sorted(self.name(heard.talkers, rate, claimed), key=lambda t: -(t.score or 0))
        calibrated = self.backend.calibration is not None
        return Result(heard.recording, heard.speech_s, tuple(talkers), calibrated)

    def scores(self, talkers: Sequence[Voiceprint]) -> Real:
        """(names, talkers)."""
        return self._compared(talkers)[0]

    def _compared(self, talkers: Sequence[Voiceprint]) -> tuple[Real, Real]:
        """(names, talkers) scores and mismatches."""
        assert self._side is not None
        side = talker_side(self.backend, talkers)
        return self.backend.score_all(self._side, side), mismatches(
            self._side.qualities, side.qualities
        )

    def name(
        self, talkers: Sequence[Voiceprint], rate: float, claimed: str | None = None
    ) -> list[Talker]:
        """The same, in the order given."""
        if not self.names or not talkers:
            return [_talker(each, None, None, None) for each in talkers]
        scores, apart = self._compared(talkers)
        scores = scores - price_of_tries(self.backend, len(talkers))
        rows = (
            scores.argmax(axis=0) if claimed is None else [self.names.index(claimed)] * len(talkers)
        )
        chances = (1 if claimed else len(self.names)) * (
            1 if self.backend.calibration else len(talkers)
        )
        each_rate, tail = -np.expm1(np.log1p(-rate) / chances), self.backend.tail
        best, named, taken = scores[rows, range(len(talkers))], {}, set()
        for column in np.argsort(-best, kind="stable"):
            row = rows[column]
            # A closed set has no tail, and the closest person is always named.
            threshold = tail.threshold(each_rate, float(apart[row, column])) if tail else None
            # Nobody is in two places: a name goes to the talker who fits it best.
            passes = row not in taken and (threshold is None or best[column] > threshold)
            taken |= {row} if passes else set()
            name = self.names[row] if passes else None
            named[column] = _talker(talkers[column], name, float(best[column]), threshold)
        return [named[column] for column in sorted(named)]


def _talker(
    voiceprint: Voiceprint, name: str | None, score: float | None, threshold: float | None
) -> Talker:
    bearing = voiceprint.bearing
    if bearing is None:
        return Talker(name, score, None, None, voiceprint.speech_s, threshold)
    direction = bearing.azimuth_deg, bearing.elevation_deg
    return Talker(name, score, *direction, voiceprint.speech_s, threshold, bearing.position_m)
