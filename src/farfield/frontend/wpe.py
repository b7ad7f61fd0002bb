"""Dereverberation by weighted prediction error (Nakatani et al.)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import blas, lapack

from farfield.types import Complex

FRAMES_A_COEFFICIENT = 3  # with fewer, the filter learns the speech itself and removes it


def wpe(spectra: Complex, *, taps: int = 10, delay: int = 3, rounds: int = 3) -> Complex:
    """(bins, mics, frames) less what earlier frames predict: the late reverberation.

    Args:
        taps: Past frames that predict one. Fewer are used if the input is short.
        delay: The frames just before are skipped, since they hold the speech's own memory.
    """
    _, mics, frames = spectra.shape
    power = np.einsum("fmt,fmt->t", spectra.real, spectra.real)
    sounding = power > 1e-10 * power.max(initial=0)
    taps = min(taps, int(sounding.sum()) // (FRAMES_A_COEFFICIENT * mics))
    if not taps:
        return spectra

    # Close microphones are nearly alike at low frequencies. Whitening them, in double precision,
    # lets everything after it run in single.
    past = taps * mics
    padded = np.zeros((mics, frames + delay + taps - 1), np.complex64)
    history = sliding_window_view(padded, frames, axis=1)[:, :taps]
    stacked = np.empty((past + mics, frames), np.complex64)
    weighted = np.empty_like(stacked)
    clear = np.array(spectra, np.complex64)
    for heard, result in zip(spectra, clear):
        if not heard.any():
            continue
        exact = heard.astype(np.complex128)
        covariance = exact @ exact.conj().T
        covariance.flat[:: mics + 1] += 1e-9 * covariance.trace().real
        whitener = lapack.ztrtri(lapack.zpotrf(covariance, lower=True)[0], lower=True)[0]
        padded[:, -frames:] = whitener @ exact
        stacked[:past].reshape(history.shape)[:] = history
        stacked[past:] = heard
        for _ in range(rounds):
            level = np.square(np.abs(result)).sum(axis=0)
            scale = sounding / np.sqrt(np.maximum(level / level.max(), 1e-7))
            np.multiply(stacked.view(np.float32), scale.repeat(2), out=weighted.view(np.float32))
            # One Hermitian product gives both sides of the normal equations.
            gram = blas.cherk(1, weighted.T, trans=2)
            normal = gram[:past, :past].copy(order="F")
            normal.flat[:: past + 1] *= 1 + 2e-6
            _, filters, failed = lapack.cposv(normal, gram[:past, past:], overwrite_a=True)
            if failed:
                break
            np.subtract(heard, blas.cgemm(1, stacked[:past].T, filters).T, out=result)
    clear[..., ~sounding] = 0
    return clear
