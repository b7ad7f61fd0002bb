"""What a voice is like over a whole utterance: its mean spectrum, its liveliness, its pitch.

Mean normalisation removes the first from MFCC along with the channel, and MFCC hardly hold the
last. Given beside an i-vector, they let LDA keep whatever part of them survives a room.
"""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from farfield.audio import resample
from farfield.features.cepstra import MelSettings, cepstra, mel_power
from farfield.features.speech import Speech
from farfield.types import Real

_MEL = MelSettings(rate=16_000, bands=64, hop_s=0.02, high_hz=-400)
_SPECTRUM, _MOVEMENT, _PITCH_BINS = 40, 20, 24
TRAITS = _SPECTRUM + _MOVEMENT + _PITCH_BINS
LOWEST_HZ, HIGHEST_HZ = 60, 400
_PITCH_RATE, _PITCH_FRAME, _PITCH_HOP, _FINER = 4000, 200, 80, 4


def track_pitch(signal: Real) -> tuple[Real, Real, Real]:
    """Every 20 ms of a signal at 16 kHz: the time, the pitch in Hz, and how periodic it is.

    It autocorrelates a flattened spectrum, so that no one harmonic or formant decides.
    """
    low = np.pad(resample(signal, _MEL.rate, _PITCH_RATE), _PITCH_FRAME // 2)
    frames = sliding_window_view(low, _PITCH_FRAME)[::_PITCH_HOP]
    flat = np.abs(scipy.fft.rfft(frames * np.hanning(_PITCH_FRAME).astype(np.float32), 320)) ** 0.67
    hertz = scipy.fft.rfftfreq(320, 1 / _PITCH_RATE)
    lags = np.arange(_FINER * _PITCH_RATE // HIGHEST_HZ, _FINER * _PITCH_RATE // LOWEST_HZ)
    lags_s = lags / (_FINER * _PITCH_RATE)
    band = np.interp(hertz, [40, 80, 1000, 2000], [0, 1, 1, 0]).astype(np.float32)
    waves = np.cos(2 * np.pi * np.outer(hertz, lags_s), dtype=np.float32)
    periodicity = (flat * band) @ waves / (flat @ band + 1e-20)[:, None]
    times_s = np.arange(len(frames)) * _PITCH_HOP / _PITCH_RATE
    return times_s, 1 / lags_s[periodicity.argmax(axis=1)], periodicity.max(axis=1)


def voice_traits(signal: Real, speech: Speech) -> Real:
    """(TRAITS,) of the speech in a (samples,) signal at 16 kHz."""
    power = mel_power(signal, _MEL)
    power = power[speech.presence_at(_MEL.times_s(len(power))) > 0.5]
    if len(power) < 2 or not power.any():
        return np.zeros(TRAITS, np.float32)
    logs = np.log(power / power.mean() + np.float32(1e-3))
    movement = np.log(np.abs(np.diff(logs, axis=0)).mean(axis=0, keepdims=True) + 0.02)

    times_s, pitch_hz, periodicity = track_pitch(signal)
    weights = speech.presence_at(times_s) * np.maximum(periodicity - 0.1, 0) ** 2
    places = np.log(pitch_hz / LOWEST_HZ) / np.log(HIGHEST_HZ / LOWEST_HZ) * (_PITCH_BINS - 1)
    histogram = weights @ np.exp(-0.5 * (places[:, None] - np.arange(_PITCH_BINS)) ** 2)
    parts = [
        cepstra(logs.mean(axis=0, keepdims=True), _SPECTRUM)[0],
        cepstra(movement, _MOVEMENT)[0],
        np.sqrt(histogram / (histogram.sum() + 1e-20)),
    ]
    return np.concatenate(parts, dtype=np.float32)
