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
from farfield.localization.delays import correlate, long_frames, phase_transform
from farfield.types import Real

MOST_OFFSET_S = 10.0
MOST_DRIFT = 250e-6
_LIKE = 0.3  # the correlation of two channels' speech that an offset needs
_CLEARLY_BETTER = 1.2
_ROUGH_S = 0.06  # reverberation can make the speech in a far channel seem this much later
_REACH = round(_ROUGH_S * RATE)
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
            yield (
                np.array(
                    [_moved(c, own, o * rate, d) for c, o, d in zip(context, offsets_s, drifts)]
                ),
                True,
            )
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
    wanted, spectra = speech[anchor].contours[frames], long_frames(context[[anchor], own], RATE)
    times_s = own.start / RATE + np.arange(spectra.shape[1]) / 4
    for row in set(range(len(context))) - {anchor}:
        found_s[row] = _offset_s(speech[row].contours, wanted, frames.start, found_s[row])
        near = _moved(context[row], own, found_s[row] * RATE, 0)
        cross = phase_transform(long_frames(near[None], RATE)[0] * spectra[0].conj())
        cues = _cues(speech[anchor], times_s) * _cues(speech[row], times_s + found_s[row])
        rest_s, drifts[row] = _drift(cross * cues)
        found_s[row] += rest_s
    # Sound itself takes a while between microphones, and recorders in step are left as they are.
    return (found_s - found_s[0]) * (np.ptp(found_s) > _ROUGH_S), drifts - drifts[0]


def _cues(speech: Speech, times_s: Real) -> Real:
    """(frames, bins) the share of speech in the thesis's long frames."""
    hertz = np.linspace(0, RATE / 2, RATE // 4 + 1)
    return np.mean([speech.mask(hertz, times_s + by_s).T for by_s in (-0.1, 0, 0.1)], axis=0)


def _offset_s(contours: Real, wanted: Real, first: int, old_s: float) -> float:
    """How much later than frame `first` the `wanted` contours come, to within a frame."""
    reach = round(MOST_OFFSET_S / DETECTOR_MEL.hop_s)
    size = scipy.fft.next_fast_len(len(contours) + len(wanted) + reach, real=True)
    cross = scipy.fft.rfft(contours, size, axis=0) * scipy.fft.rfft(wanted, size, axis=0).conj()
    likeness = scipy.fft.irfft(cross.sum(axis=1), size).take(
        first + np.arange(-reach, reach + 1), mode="wrap"
    )
    old = likeness.take(round(old_s / DETECTOR_MEL.hop_s) + reach, mode="clip")
    needed = _LIKE * np.linalg.norm(wanted) * contours.std() * wanted.size**0.5
    if likeness.max() <= max(needed, _CLEARLY_BETTER * old):
        return old_s
    return float(likeness.argmax() - reach) * DETECTOR_MEL.hop_s


def _drift(cross: Real) -> tuple[float, float]:
    """The offset in the middle of (frames, bins) cross-spectra and its slope; zeros if unclear.

    The frames' correlations are added along every line that a drift could draw through them.
    """
    peaks = correlate(cross, _REACH)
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
