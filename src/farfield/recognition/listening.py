"""Naming each utterance of a live stream."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from farfield.audio import Recording, resample
from farfield.audio.sources import Samples
from farfield.errors import FarfieldError
from farfield.features import detect_speech
from farfield.features.speech import DETECTOR_MEL
from farfield.frontend import RATE, FrontEnd
from farfield.geometry import MicArray
from farfield.recognition.embedders import Embedder
from farfield.recognition.roster import Result
from farfield.recognition.voiceprints import Heard, Lineup
from farfield.types import Real
from farfield.workers import one_thread

STEP_S, _IDLE_STEP_S = (
    0.08,
    0.4,
)  # between looks at the stream: in an utterance, and waiting for one
PAUSE_S = 0.5  # ends an utterance
LONGEST_S = 30.0
_BREATH_S = 0.16
_LEAD_S, _CONTEXT_S = 0.25, 2.0
_PIECE_S = (2.0, 5.0)
_WORTH_TELLING_S = 0.25
_IDLE = 0.1  # of the loudest channel's level: an input with nothing plugged in


@dataclass(frozen=True)
class Spoken(Result):
    """The result for one utterance. Times count from the start of the stream."""

    start_s: float
    end_s: float


class Listener:
    """Takes a stream in blocks of any size, and answers once an utterance.

    To answer soon after the end, the work is done on the way: each piece of a few seconds is
    heard at the first breath after it, while it is still open whether the talker goes on.
    """

    def __init__(
        self,
        channels: int,
        rate: int,
        *,
        used: list[int] | None,
        name: str,
        array: MicArray | None,
        front_end: FrontEnd,
        embedder: Embedder,
        decide: Callable[[Heard], Result],
    ) -> None:
        stream = Recording.of([Samples(name, rate, np.zeros((max(channels, 0), 0)))], name)
        self._intake = front_end.intake(stream.part(channels=used), array)
        self._front_end, self._embedder, self._decide = front_end, embedder, decide
        self.channels, self.rate, self._name = channels, rate, name
        self._held = np.zeros((len(self._intake.recording.channels), 0), np.float32)
        # All in samples of the stream: the first that is held, and the first not yet looked at.
        self._origin = self._now = 0
        self._start: int | None = None  # of the open utterance
        self._last_speech = self._piece = 0
        self._lineup = Lineup(embedder)

    def feed(self, block: Real) -> list[Spoken]:
        """Add (channels, samples) or its transpose, floats or integers. Returns what has ended."""
        block = np.atleast_2d(block)
        if block.ndim == 2 and len(block) != self.channels == block.shape[1]:
            block = block.T
        if len(block) != self.channels:
            raise FarfieldError(f"a block is ({self.channels}, samples) here, not {block.shape}")
        samples = Samples.of(block, self.rate, self._name).samples
        if not np.isfinite(samples).all():
            at_s = (self._origin + self._held.shape[1]) / self.rate
            raise FarfieldError(f"{self._name}: NaN or infinity in the block at {at_s:.3f} s")
        self._held = np.hstack([self._held, samples[list(self._intake.recording.channels)]])
        ended = []
        with one_thread():
            while self._next_look() <= self._origin + self._held.shape[1]:
                self._now = self._next_look()
                ended += self._advance()
        needed = self._now - self._samples(_CONTEXT_S)
        needed = max(needed if self._start is None else min(needed, self._piece), self._origin)
        self._held, self._origin = self._held[:, needed - self._origin :], needed
        return ended

    def flush(self) -> list[Spoken]:
        """End the open utterance, as at the end of the stream."""
        if self._start is None:
            return []
        self._hear()
        heard = self._lineup.heard(self._name)
        start_s, end_s = (round(time / self.rate, 3) for time in (self._start, self._last_speech))
        self._start, self._piece = None, self._now
        if heard.speech_s < _WORTH_TELLING_S:
            return []
        return [Spoken(**vars(self._decide(heard)), start_s=start_s, end_s=end_s)]

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.rate)

    def _next_look(self) -> int:
        return self._now + self._samples(_IDLE_STEP_S if self._start is None else STEP_S)

    def _between(self, start: int, stop: int) -> Real:
        return self._held[:, start - self._origin : stop - self._origin]

    def _speech(self) -> Real:
        """The recent samples around which somebody speaks, at a microphone of the usual level."""
        start = max(self._now - self._samples(_CONTEXT_S), 0)
        context = self._between(start, self._now)[: len(self._intake.numbers)]
        levels = context[:, -self._samples(0.5) :].std(axis=1)
        live = np.argsort(levels)[np.sort(levels) >= _IDLE * levels.max()]
        signal = resample(context[live[len(live) // 2]], self.rate, RATE)
        presence = detect_speech(signal - signal.mean()).presence
        # A short context misleads the detector at its start, so only its later half counts.
        times = start + DETECTOR_MEL.times_s(len(presence)) * self.rate
        return times[(presence > 0.5) & (times > self._now - self._samples(_CONTEXT_S / 2))].astype(
            int
        )

    def _advance(self) -> list[Spoken]:
        speech = self._speech()
        if self._start is None:
            if len(speech := speech[speech > self._piece]) < 6:
                return []
            self._start, self._lineup = int(speech[0]), Lineup(self._embedder)
            self._piece = max(self._start - self._samples(_LEAD_S), self._piece)
        self._last_speech = max(self._last_speech, int(speech.max(initial=0)))
        quiet_s, piece_s = (
            (self._now - since) / self.rate for since in (self._last_speech, self._piece)
        )
        if quiet_s >= PAUSE_S or self._now - self._start >= self._samples(LONGEST_S):
            return self.flush()
        if piece_s >= _PIECE_S[1] or (quiet_s >= _BREATH_S and piece_s >= _PIECE_S[0]):
            self._hear()
        return []

    def _hear(self) -> None:
        """Add the piece so far, if anybody has spoken in it."""
        if self._last_speech > self._piece:
            field, _ = self._intake(self._between(self._piece, self._now))
            self._lineup.add(self._front_end.voices(field))
        self._piece = self._now
