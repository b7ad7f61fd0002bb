"""Telling speech from other sound by how it sounds, whatever its level.

A small dilated convolutional network reads log-mel bands. For each frame it gives the share of
every band that is speech, and whether anybody speaks. `recipes/speech_detector.py` trains it.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy

from farfield.features.cepstra import MelSettings, mel_power
from farfield.types import Real

DETECTOR_MEL = MelSettings(rate=16_000, bands=64, frame_s=0.032, hop_s=0.016, low_hz=40)
DILATIONS = (1, 2, 4, 8, 16, 1)
_RANGE = 1e-6  # bands further below the loud frames than this are all alike


@dataclass(frozen=True)
class Speech:
    """Where a signal holds speech.

    Attributes:
        presence: (frames,) probability that somebody speaks.
        share: (frames, bands) share of each band's power that is speech.
        power: (frames, bands) power of the signal.
    """

    presence: Real
    share: Real
    power: Real

    @property
    def seconds(self) -> float:
        return float((self.presence > 0.5).sum() * DETECTOR_MEL.hop_s)

    @property
    def purity(self) -> float:
        """The share of the signal that is speech, with all bands counting alike."""
        weights = self.power / (self.power.sum(axis=0) + 1e-30)
        return float((self.share * weights).sum() / DETECTOR_MEL.bands)

    @property
    def contours(self) -> Real:
        """(frames, bands) how the speech alone rises and falls, whatever noise lies around it."""
        levels = self.share * (self.power / (self.power.mean(axis=0) + 1e-30)) ** 0.2
        return levels - levels.mean(axis=0)

    def part(self, start_s: float, end_s: float) -> "Speech":
        frames = slice(*(round(time_s / DETECTOR_MEL.hop_s) for time_s in (start_s, end_s)))
        return Speech(self.presence[frames], self.share[frames], self.power[frames])

    def presence_at(self, times_s: Real) -> Real:
        if not len(self.presence):
            return np.zeros(len(times_s))
        return np.interp(times_s, DETECTOR_MEL.times_s(len(self.presence)), self.presence)

    def mask(self, frequencies_hz: Real, times_s: Real) -> Real:
        """(bins, frames) share of speech on another grid."""
        if not len(self.share):
            return np.zeros((len(frequencies_hz), len(times_s)), np.float32)
        frames = np.rint((times_s - DETECTOR_MEL.frame_s / 2) / DETECTOR_MEL.hop_s).astype(int)
        bands = np.rint(DETECTOR_MEL.band_position(frequencies_hz)).astype(int)
        return self.share.take(frames, axis=0, mode="clip").T.take(bands, axis=0, mode="clip")


def detector_input(power: Real) -> Real:
    """(frames, 2·bands): each band against the signal's loud frames, and against its own usual."""
    loudness = power.mean(axis=1)
    level = np.sort(loudness)[-max(len(power) // 10, 1) :].mean() + np.finfo(np.float32).tiny
    logs = np.log(power / level + _RANGE)
    sounding = logs[loudness >= min(level * _RANGE, loudness.max())]
    return np.hstack([(logs + 5) / 4, (logs - sounding.mean(axis=0)) / 2])


def with_neighbours(hidden: Real, dilation: int) -> Real:
    """(..., frames, 3·width): each frame between those `dilation` before and after it."""
    width = hidden.shape[-1]
    stacked = np.zeros((*hidden.shape[:-1], 3 * width), np.float32)
    stacked[..., dilation:, :width] = hidden[..., :-dilation, :]
    stacked[..., width:-width] = hidden
    stacked[..., :-dilation, -width:] = hidden[..., dilation:, :]
    return stacked


def detector_layers(inputs: Real, weights: dict[str, Real]) -> list[Real]:
    """What every layer puts out; the last is (..., frames, bands + 1) logits."""

    def dense(values: Real, name: object) -> Real:
        flat = values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"]
        return (flat + weights[f"{name}.bias"]).reshape(*values.shape[:-1], -1)

    layers = [dense(inputs, "in")]
    for index, dilation in enumerate(DILATIONS):
        step = dense(with_neighbours(layers[-1], dilation), index)
        layers.append(layers[-1] + np.maximum(step, 0, out=step))
    return [*layers, dense(layers[-1], "out")]


@cache
def _weights() -> dict[str, Real]:
    stored = safetensors.numpy.load((files("farfield") / "data/speech.safetensors").read_bytes())
    return {name: value.astype(np.float32) for name, value in stored.items()}


def detect_speech(signal: Real) -> Speech:
    """Find the speech in a (samples,) signal at 16 kHz."""
    peak = np.abs(signal).max(initial=0)
    power = mel_power(signal / peak if peak else signal, DETECTOR_MEL)
    if not power.any():
        return Speech(np.zeros(len(power), np.float32), power, power)
    logits = detector_layers(detector_input(power), _weights())[-1]
    probability = 0.5 + 0.5 * np.tanh(logits / 2)
    return Speech(probability[:, -1], probability[:, :-1], power * peak**2)
