"""Taking out what a device's own loudspeaker plays, given the channels that carry it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from farfield.frontend.beamformers import with_loading
from farfield.frontend.field import RATE, STFT, Field
from farfield.geometry.steering import degrees_between
from farfield.localization import Bearing, find_sources, phase_transform
from farfield.types import Complex, Real

_AHEAD, _BEHIND = 2, 18  # frames of playback around a frame that may sound in it
_FRAMES_A_COEFFICIENT = 5
_RESIDUE = 0.1  # the share of an echo's power that no linear filter is trusted to remove
_NEAR_DEG = 30
_RINGING = 0.85  # of an echo's power, from one frame to the next


def without_playback(field: Field, playback: Real) -> Field:
    """The field less the echo of (channels, samples) `playback`.

    A filter for each bin removes most of it. What is left still sounds like speech, so all that
    it could account for is silenced: a person must be at most 10 dB under the loudspeaker.
    """
    if field.length < STFT.size or not playback.any():
        return field
    played = STFT.forward(playback[playback.any(axis=1)])
    echo, coefficients = _echo(field.spectra, played)
    heard, echoed = (np.square(np.abs(each)).sum(axis=1) for each in (field.spectra, echo))
    # Any signal explains some of another by chance. Bins count alike, or a few loud ones would.
    explained = echoed.sum(axis=1) / (heard.sum(axis=1) + 1e-30)
    if np.quantile(explained, 0.9) < min(2.5 * coefficients / heard.shape[1], 0.6) + 0.05:
        return field
    for frame in range(1, echoed.shape[1]):
        np.maximum(echoed[:, frame], _RINGING * echoed[:, frame - 1], out=echoed[:, frame])
    clear = field.spectra - echo
    left = np.square(np.abs(clear)).sum(axis=1)
    person = left.sum(axis=0) > _RESIDUE * echoed.sum(axis=0)
    gain = np.clip(1 - _RESIDUE * echoed / (left + 1e-30), 0, 1) * person
    quiet = field.with_spectra(clear * gain[:, None])
    if field.mics is not None and field.channels > 1:
        cues = np.broadcast_to(explained[:, None] ** 2, heard.shape)
        quiet.loudspeaker = next(find_sources(phase_transform(echo), cues, RATE, field.mics))
    return quiet


def is_loudspeaker(bearing: Bearing | None, field: Field) -> bool:
    """Whether a voice comes from where the playback does, as a distorting loudspeaker's will."""
    if bearing is None or field.loudspeaker is None:
        return False
    return bool(degrees_between(bearing.direction, field.loudspeaker.direction) < _NEAR_DEG)


def _echo(spectra: Complex, played: Complex) -> tuple[Complex, int]:
    """What (bins, channels, frames) `played` predicts of `spectra`, and with how many weights."""
    bins, channels, frames = played.shape
    taps = int(np.clip(frames // (_FRAMES_A_COEFFICIENT * channels), 1, _AHEAD + _BEHIND))
    ahead = min(_AHEAD, taps // 4)
    padded = np.pad(played, [(0, 0), (0, 0), (taps - 1 - ahead, ahead)])
    echo = np.empty_like(spectra)
    for first in range(0, bins, 32):
        part = slice(first, first + 32)
        past = sliding_window_view(padded[part], frames, axis=2).reshape(
            -1, channels * taps, frames
        )
        weights = np.ones((len(past), 1, frames), np.float32)
        for _ in range(2):  # the second round discounts the moments in which a person speaks
            weighted = past * weights
            gram = with_loading(weighted @ past.conj().mT, 1e-4)
            filters = np.linalg.solve(gram, weighted @ spectra[part].conj().mT)
            echo[part] = filters.conj().mT.astype(np.complex64) @ past
            left = np.square(np.abs(spectra[part] - echo[part])).sum(axis=1, keepdims=True)
            weights = 1 / (left / (left.mean(axis=2, keepdims=True) + 1e-30) + 0.1)
    return echo, channels * taps
