"""What the stages of a front end pass along."""

from functools import cached_property

import numpy as np

from farfield.audio import Stft
from farfield.features.speech import DETECTOR_MEL, Speech, detect_speech
from farfield.localization import Bearing, find_sources, phase_transform
from farfield.localization.delays import cross_spectra
from farfield.types import Complex, Real

RATE = DETECTOR_MEL.rate
STFT = Stft(size=1024, hop=256)
FREQUENCIES_HZ = STFT.frequencies_hz(RATE)
APART = 0.45


def closeness(samples: Real, rate: int) -> Real:
    """(channels,) how alike long waves are at each and the others: under `APART` if far apart."""
    size = 1 << round(np.log2(rate / 16))
    stft = Stft(size, size)
    hertz = stft.frequencies_hz(rate)
    phases = phase_transform(stft.forward(samples)[(hertz > 100) & (hertz < 350)])
    coherence = np.abs(cross_spectra(phases)).mean(axis=0) / phases.shape[2]
    return (coherence.sum(axis=1) - coherence.diagonal()) / (len(samples) - 1)


class Field:
    """Some seconds of sound at 16 kHz, as samples or as spectra: each is made when needed.

    Attributes:
        numbers: Which channel of the recording each row is.
        mics: (channels, 3) positions, if known.
        placed: Whether directions found with those positions can be believed.
        bearing: Where the beam that made this field was aimed.
        loudspeaker: Where the device's own playback came from, if it played.
        weights: If given, every channel is heard as the same talker, and counts this much.
    """

    def __init__(
        self,
        samples: Real,
        mics: Real | None = None,
        *,
        numbers: tuple[int, ...] = (),
        bearing: Bearing | None = None,
    ) -> None:
        self.__dict__["samples"] = np.atleast_2d(samples)
        self.channels, self.length = self.samples.shape
        self.numbers = numbers or tuple(range(self.channels))
        self.mics, self.bearing, self.placed = mics, bearing, mics is not None
        self.weights: Real | None = None
        self.loudspeaker: Bearing | None = None

    def with_spectra(self, spectra: Complex) -> "Field":
        """The same microphones after a stage that works on spectra."""
        changed = Field(self.samples, self.mics, numbers=self.numbers, bearing=self.bearing)
        del changed.samples
        changed.spectra = spectra
        return changed

    def beam(self, spectra: Complex, bearing: Bearing | None) -> "Field":
        """The one channel that a beam's (bins, 1, frames) output makes."""
        return Field(STFT.inverse(spectra, self.length), bearing=bearing)

    def rows(self, rows: list[int]) -> "Field":
        mics = None if self.mics is None else self.mics[rows]
        some = Field(self.samples[rows], mics, numbers=tuple(self.numbers[row] for row in rows))
        some.placed, some.loudspeaker = self.placed, self.loudspeaker
        return some

    @cached_property
    def samples(self) -> Real:
        return STFT.inverse(self.spectra, self.length)

    @cached_property
    def spectra(self) -> Complex:
        return STFT.forward(self.samples)

    @cached_property
    def phases(self) -> Complex:
        return phase_transform(self.spectra)

    @property
    def times_s(self) -> Real:
        return np.arange(self.spectra.shape[2]) * STFT.hop / RATE

    @cached_property
    def speech(self) -> list[Speech]:
        """What the detector finds in each channel."""
        return [detect_speech(signal) for signal in self.samples]

    @cached_property
    def speech_mask(self) -> Real:
        """(bins, frames) share of each cell that is speech, averaged over the channels."""
        share = np.mean([found.share for found in self.speech], axis=0)
        return Speech(self.speech[0].presence, share, share).mask(FREQUENCIES_HZ, self.times_s)

    @cached_property
    def cues(self) -> Real:
        """(bins, frames) how much each cell says about where a talker is.

        That is speech, and most of all its onsets, which arrive before any reflection.
        """
        power = np.square(np.abs(self.spectra)).sum(axis=1) + 1e-20
        before = np.pad(power, [(0, 0), (2, 0)], mode="edge")[:, :-2]
        return self.speech_mask**2 * np.maximum(1 - before / power, 0.05)

    @property
    def scattered(self) -> bool:
        return bool(closeness(self.samples, RATE).mean() < APART)

    def talker(self) -> Bearing:
        """Where most of the speech comes from."""
        return next(find_sources(self.phases, self.cues, RATE, self.mics))
