"""Log-mel bands and MFCC, equal to Kaldi's without dither."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from farfield.features.compensation import Compensation
from farfield.types import Real

PREEMPHASIS = 0.97
LIFTER = 22
KALDI_FLOOR = float(np.finfo(np.float32).eps)
_BLOCK = 128  # frames at a time: every step then stays in the cache


@dataclass(frozen=True)
class MelSettings:
    """How a signal is cut into frames and bands. A `high_hz` of 0 or less counts from Nyquist."""

    rate: int
    bands: int
    frame_s: float = 0.025
    hop_s: float = 0.010
    low_hz: float = 20
    high_hz: float = 0
    window: Literal["povey", "hamming"] = "povey"

    @property
    def size(self) -> int:
        return round(self.frame_s * self.rate)

    @property
    def hop(self) -> int:
        return round(self.hop_s * self.rate)

    @property
    def fft_size(self) -> int:
        return 1 << (self.size - 1).bit_length()

    def band_position(self, frequencies_hz: Real) -> Real:
        """Where frequencies lie on a scale on which band b peaks at b."""
        high_hz = self.high_hz if self.high_hz > 0 else self.rate / 2 + self.high_hz
        low, high = np.log1p(np.array([self.low_hz, high_hz]) / 700)
        return (np.log1p(frequencies_hz / 700) - low) / (high - low) * (self.bands + 1) - 1

    def times_s(self, frames: int) -> Real:
        """The centre of each frame."""
        return (np.arange(frames) * self.hop + self.size / 2) / self.rate


@cache
def _mel_bank(settings: MelSettings) -> Real:
    position = settings.band_position(scipy.fft.rfftfreq(settings.fft_size, 1 / settings.rate))
    return np.maximum(1 - abs(position[:, None] - np.arange(settings.bands)), 0).astype(np.float32)


@cache
def _window(settings: MelSettings) -> Real:
    size = settings.size
    window = np.hanning(size) ** 0.85 if settings.window == "povey" else np.hamming(size)
    return window.astype(np.float32)


def mel_power(
    signal: Real, settings: MelSettings, compensation: Compensation | None = None
) -> Real:
    """(frames, bands) power of a (samples,) signal. Frames that would pass its end are cut."""
    signal = np.asarray(signal, np.float32)
    frames = max((len(signal) - settings.size) // settings.hop + 1, 0)
    power, blocks = np.empty((frames, settings.bands), np.float32), _magnitudes(signal, settings)
    if compensation:
        earlier = np.pad(signal, (round(compensation.delay_s * settings.rate), 0))[: len(signal)]
        blocks = map(compensation, blocks, _magnitudes(earlier, settings))
    for first, block in zip(range(0, frames, _BLOCK), blocks):
        np.matmul(
            np.square(block, out=block), _mel_bank(settings), out=power[first : first + _BLOCK]
        )
    return power


def _magnitudes(signal: Real, settings: MelSettings) -> Iterator[Real]:
    """(frames, bins) spectra, a block at a time."""
    size, hop = settings.size, settings.hop
    window = _window(settings)
    averaging = np.full(size, (1 - PREEMPHASIS) / size, np.float32)
    padded = np.zeros((_BLOCK, settings.fft_size), np.float32)
    raw = sliding_window_view(signal, size)[::hop]
    # Frames overlap, so pre-emphasis runs once over the samples; only each frame's first differs.
    stretch = np.zeros((_BLOCK - 1) * hop + size, np.float32)
    emphasised = sliding_window_view(stretch, size)[::hop]
    for first in range(0, len(raw), _BLOCK):
        count = min(_BLOCK, len(raw) - first)
        samples = signal[first * hop :][: len(stretch)]
        np.subtract(samples[1:], PREEMPHASIS * samples[:-1], out=stretch[1 : len(samples)])
        offset = np.einsum("ts,s->t", raw[first : first + count], averaging)
        frames = padded[:count, :size]
        np.subtract(emphasised[:count], offset[:, None], out=frames)
        frames[:, 0] = (1 - PREEMPHASIS) * raw[first : first + count, 0] - offset
        frames *= window
        yield np.abs(scipy.fft.rfft(padded[:count]))


def log_mel(signal: Real, settings: MelSettings) -> Real:
    """(frames, bands): what Kaldi calls fbank."""
    power = mel_power(signal, settings)
    return np.log(np.maximum(power, KALDI_FLOOR, out=power), out=power)


def cepstra(log_bands: Real, count: int) -> Real:
    """(frames, count) liftered cosine transform of (frames, bands), starting with c0."""
    bands = log_bands.shape[1]
    basis = scipy.fft.dct(np.eye(bands), norm="ortho")[:, :count]
    lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(count) / LIFTER)
    return log_bands @ (basis * lifter).astype(np.float32)


def mfcc(signal: Real, settings: MelSettings, count: int) -> Real:
    """(frames, count) mel-frequency cepstral coefficients."""
    return cepstra(log_mel(signal, settings), count)


def with_deltas(features: Real, order: int) -> Real:
    """(frames, dims·(order + 1)): the features, their slopes over five frames, and so on."""
    frames = len(features)
    slope = np.pad(features, [(2 * order, 2 * order), (0, 0)], mode="edge")
    parts = [features]
    for _ in range(order):
        slope = (slope[3:-1] - slope[1:-3] + 2 * (slope[4:] - slope[:-4])) / 10
        parts.append(slope[(len(slope) - frames) // 2 :][:frames])
    return np.hstack(parts)
