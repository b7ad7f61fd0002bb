"""Taking the channel out of features."""

import numpy as np
from scipy.special import ndtri

from farfield.types import Index, Real


def window_starts(frames: int, window: int) -> Index:
    """Where each frame's window begins: centred on it, and shifted inwards at the ends."""
    return np.clip(np.arange(frames) - window // 2, 0, frames - window)


def sliding_normalize(features: Real, window: int, *, variance: bool = False) -> Real:
    """(frames, dims) less their mean over `window` frames; with `variance`, at unit spread."""
    window = min(window, len(features))
    starts = window_starts(len(features), window)

    def mean(values: Real) -> Real:
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, dtype=np.float64, out=sums[1:])
        return (sums[starts + window] - sums[starts]) / window

    centre = mean(features)
    normalized = features - centre
    if variance:
        normalized /= np.sqrt(np.maximum(mean(features.astype(np.float64) ** 2) - centre**2, 1e-8))
    return normalized.astype(np.float32)


def warp(features: Real, window: int, *, padded: bool = False) -> Real:
    """Feature warping: each value becomes the standard normal's of the same rank in its window.

    Args:
        padded: Go on with zeros beyond the ends, as Jin et al. do, and do not shift the window.
    """
    before = window // 2
    if padded:
        longer = np.pad(features, [(before, window - before - 1), (0, 0)])
        return warp(longer, window)[before : before + len(features)]
    window = min(window, len(features))
    before, inner = window // 2, len(features) - window + 1
    ranks = np.zeros(features.shape, np.uint16)
    # Counting the smaller neighbours one offset at a time is all long runs of vector compares.
    for first in range(0, inner, 2048):
        count = min(2048, inner - first)
        centre, counted = (each[first + before :][:count] for each in (features, ranks))
        for offset in range(first, first + window):
            counted += features[offset : offset + count] < centre
    for end, around in [
        (slice(before), slice(window)),
        (slice(before + inner, None), slice(inner - 1, None)),
    ]:
        ranks[end] = (features[around] < features[end, None]).sum(axis=1)
    return ndtri((np.arange(window) + 0.5) / window).astype(np.float32)[ranks]
