"""Beamformers. Weights are (bins, mics) and are applied as wᴴy."""

import numpy as np
import scipy.fft

from farfield.geometry import steering_vectors
from farfield.localization.delays import (
    LONGEST_DELAY_S,
    correlate,
    long_frames,
    peak_lags,
    phase_transform,
)
from farfield.types import Complex, Real


def apply_weights(weights: Complex, spectra: Complex) -> Complex:
    """(bins, 1, frames) output of a beam on (bins, mics, frames)."""
    return weights.conj().astype(np.complex64)[:, None] @ spectra


def with_loading(covariance: Complex, loading: float) -> Complex:
    """(..., mics, mics) with a share of its mean power added to the diagonal."""
    mics = covariance.shape[-1]
    power = np.einsum("...mm->...", covariance).real / mics
    return covariance + (loading * power + 1e-20)[..., None, None] * np.eye(mics)


def mvdr_weights(steering: Complex, noise: Complex, *, loading: float = 1e-3) -> Complex:
    """Weights that keep a steered source as it is and let the least noise through (3.6).

    Args:
        steering: (bins, mics) response of the array to the talker.
        noise: (bins, mics, mics) covariance of everything else.
        loading: Guards against an error in `steering`, which would cancel the talker.
    """
    whitened = np.linalg.solve(with_loading(noise, loading), steering[..., None])[..., 0]
    return whitened / np.vecdot(steering, whitened)[:, None]


def souden_weights(
    speech: Complex, noise: Complex, *, reference: int | None = None, loading: float = 1e-4
) -> Complex:
    """MVDR from two (bins, mics, mics) covariances, with no steering vector (Souden et al.).

    It returns the talker as heard at `reference`: by default the microphone that gives the best
    ratio of speech to noise.
    """
    ratio = np.linalg.solve(with_loading(noise, loading), speech)
    weights = ratio / np.maximum(np.einsum("fmm->f", ratio).real, 1e-20)[:, None, None]
    if reference is None:
        kept, leaked = ((weights.conj() * (c @ weights)).real.sum(axis=1) for c in (speech, noise))
        reference = int(np.log1p(kept / np.maximum(leaked, 1e-30)).sum(axis=0).argmax())
    return weights[..., reference]


def sidelobe_canceller(spectra: Complex, steering: Complex, adapt: Real) -> Complex:
    """(bins, 1, frames) of the generalised sidelobe canceller (Griffiths and Jim).

    A fixed beam hears the talker. A blocking matrix hears everything else, and filters that
    adapt frame by frame, by normalised LMS, subtract that from the beam.

    Args:
        adapt: (bins, frames) from 0 to 1: low where the talker speaks, whose echoes would
            otherwise teach the filters to cancel them.
    """
    aligned = (spectra * steering.conj()[..., None]).transpose(2, 0, 1)
    fixed = aligned.mean(axis=2)
    blocked = np.ascontiguousarray(aligned - fixed[..., None])
    energy = np.vecdot(blocked, blocked).real
    power = energy.mean(axis=0) + 1e-20
    filters = np.zeros(steering.shape, np.complex64)
    output = np.empty_like(fixed)
    for frame in range(len(fixed)):
        output[frame] = fixed[frame] - np.vecdot(filters, blocked[frame])
        power += 0.05 * (energy[frame] - power)
        error = np.abs(output[frame]) ** 2
        step = 0.3 * adapt[:, frame] / (energy[frame] + power + 0.1 * error + 1e-20)
        filters += (step * output[frame].conj())[:, None] * blocked[frame]
    return output.T[:, None]


def delay_and_sum(
    samples: Real, rate: int, *, delays_s: Real | None = None, longest_s: float = LONGEST_DELAY_S
) -> Real:
    """(samples,): the thesis's beamformer, on Hann frames of 500 ms every 250 ms.

    Without known (mics,) or (mics, frames) `delays_s`, each frame's come from GCC-PHAT against the
    first channel. The mean over all frames is added to a frame's correlation, which holds the
    beam in pauses.
    """
    hop, length, spectra = rate // 4, samples.shape[1], long_frames(samples, rate)
    if delays_s is None:
        cross = phase_transform(spectra * spectra[0].conj())
        correlations = correlate(cross, 2 * int(longest_s * rate) + 4, oversampling=2)
        delays_s = peak_lags(correlations + correlations.mean(axis=1, keepdims=True)) / (2 * rate)
    steering = steering_vectors(
        delays_s.reshape(len(samples), -1), scipy.fft.rfftfreq(2 * hop, 1 / rate)
    )
    halves = scipy.fft.irfft((spectra * steering.transpose(1, 2, 0).conj()).mean(axis=0))
    return (halves[:-1, hop:] + halves[1:, :hop]).ravel()[:length]
