"""Taking the channel out of features."""

import numpy as np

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
