"""Lining up recorders that started at different times, or whose clocks drift apart.

Each stretch is measured anew, so a drift never adds up. Time is that of the first channel.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from farfield.audio import resample
from farfield.features import Speech, detect_speech
from farfield.features.speech import DETECTOR_MEL
from farfield.frontend.field import APART, RATE, closeness
from farfield.localization.delays import LONGEST_DELAY_S, correlate, long_frames, phase_transform
from farfield.types import Real

MOST_OFFSET_S = 10.0
MOST_DRIFT = 250e-6
_LIKE = 0.3  # the correlation of two channels' speech that an offset needs
_CLEARLY_BETTER = 1.2
_REACH = round(0.04 * RATE)
_LEAST_SPEECH_S = 1.0


def aligned(blocks: Iterator[Real], rate: int) -> Iterator[tuple[Real, bool]]:
    """Each (channels, samples) block in step, and whether any channel had to move."""
    block, margin = next(blocks, None), round(MOST_OFFSET_S * rate)
    if block is None:
        return
    before, offsets_s = block[:, :0], np.zeros(len(block))
    for after in chain(blocks, [block[:, :0]]):
        moved = False
        if offsets_s.any() or closeness(block, rate).min() < APART:
            context = np.hstack([before[:, -margin:], block, after[:, :margin]])
            own = slice(first := min(before.shape[1], margin), first + block.shape[1])
            offsets_s, drifts = _measured(context, own, rate, offsets_s)
            moved = bool(offsets_s.any() or drifts.any())
        if moved:
            yield np.array([_moved(c, own, o * rate, d) for c, o, d in zip(context, offsets_s, drifts)]), True
        else:
            yield block, False
        before, block = block, after


def _moved(signal: Real, own: slice, offset: float, drift: float) -> Real:
    """The samples that belong at `own`, if the middle one lies `offset` later."""
    length = own.stop - own.start
    first = round(own.start + offset - drift * length / 2)
    places = np.arange(first, first + round(length * (1 + drift)) + 8)
    taken = signal.take(places, mode="clip") * ((places >= 0) & (places < len(signal)))
    return resample(taken, RATE * (1 + drift), RATE)[:length]


def _measured(context: Real, own: slice, rate: int, offsets_s: Real) -> tuple[Real, Real]:
    """Each channel's offset and drift. Where a stretch does not tell, the last offset stands."""
    context = resample(context - context.mean(axis=1, keepdims=True), rate, RATE)
    own = slice(own.start * RATE // rate, own.stop * RATE // rate)
    speech, drifts = [detect_speech(signal) for signal in context], np.zeros(len(context))
    anchor = int(np.argmax([each.purity for each in speech]))
    if speech[anchor].part(own.start / RATE, own.stop / RATE).seconds < _LEAST_SPEECH_S:
        return offsets_s, drifts
    found_s = offsets_s - offsets_s[anchor]
    frames = slice(own.start // DETECTOR_MEL.hop, own.stop // DETECTOR_MEL.hop)
    wanted, spectra = _contours(speech[anchor])[frames], long_frames(context[[anchor], own], RATE)
    for row in set(range(len(context))) - {anchor}:
        found_s[row] = _offset_s(_contours(speech[row]), wanted, frames.start, found_s[row])
        near = _moved(context[row], own, found_s[row] * RATE, 0)
        rest_s, drifts[row] = _drift(long_frames(near[None], RATE)[0] * spectra[0].conj())
        # Sound itself takes some milliseconds between microphones, and that is left as it is.
        found_s[row] = (found_s[row] + rest_s) * (abs(found_s[row] + rest_s) > LONGEST_DELAY_S)
    return found_s - found_s[0], drifts - drifts[0]


def _contours(speech: Speech) -> Real:
    """(frames, bands) how the speech alone rises and falls: noise is each microphone's own."""
    levels = speech.share * (speech.power / (speech.power.mean(axis=0) + 1e-30)) ** 0.2
    return levels - levels.mean(axis=0)


def _offset_s(contours: Real, wanted: Real, first: int, old_s: float) -> float:
    """How much later than frame `first` the `wanted` contours come, to within a frame."""
    reach = round(MOST_OFFSET_S / DETECTOR_MEL.hop_s)
    size = scipy.fft.next_fast_len(len(contours) + len(wanted) + reach, real=True)
    cross = scipy.fft.rfft(contours, size, axis=0) * scipy.fft.rfft(wanted, size, axis=0).conj()
    likeness = scipy.fft.irfft(cross.sum(axis=1), size).take(first + np.arange(-reach, reach + 1), mode="wrap")
    old = likeness.take(round(old_s / DETECTOR_MEL.hop_s) + reach, mode="clip")
    needed = _LIKE * np.linalg.norm(wanted) * contours.std() * wanted.size**0.5
    if likeness.max() <= max(needed, _CLEARLY_BETTER * old):
        return old_s
    return float(likeness.argmax() - reach) * DETECTOR_MEL.hop_s


def _drift(cross: Real) -> tuple[float, float]:
    """The offset in the middle of (frames, bins) cross-spectra, and the slope of its path."""
    half = cross.shape[1] // 2  # above 4 kHz, microphones far apart share little
    peaks = correlate(np.pad(phase_transform(cross[:, :half]), [(0, 0), (0, half + 1)]), _REACH)
    times = (np.arange(len(peaks)) - (len(peaks) - 1) / 2) * (RATE // 4)
    steps = int(2 * MOST_DRIFT * times[-1])
    drifts = np.arange(-steps, steps + 1) / (2 * times[-1])
    lines = sliding_window_view(peaks, peaks.shape[1] - steps - 2, axis=1)
    shifts = np.rint(drifts[:, None] * times).astype(int) + steps // 2 + 1
    sums = np.abs([lines[np.arange(len(peaks)), each].sum(axis=0) for each in shifts])
    best, lag = np.unravel_index(sums.argmax(), sums.shape)
    if sums[best, lag] < 6 * peaks.std() * len(peaks) ** 0.5:
        return 0.0, 0.0
    sure = sums[best, lag] > _CLEARLY_BETTER * sums[steps].max()
    return float(lag + steps // 2 + 1 - _REACH) / RATE, float(drifts[best]) * sure
