"""A mixture of complex angular central Gaussians over the array's snapshots (Ito et al.).

Dimensions: F bins, M microphones, T frames, K classes. Each snapshot's yyᴴ is packed once into
M² real numbers. Both EM steps are then small real matrix products, a bin at a time.
"""

import numpy as np

from farfield.frontend.beamformers import with_loading
from farfield.types import Complex, Real

_FLOOR = 1e-2  # of a bin's mean power


def _missing_noise(power: Real) -> Real:
    """(F,) white noise that brings the quietest tenth of (F, T) power up to a floor.

    In a silent room the pauses hold only the talker's reverberation. The class for all the rest
    would learn that, and then take the talker's cells too.
    """
    rank = power.shape[1] // 10
    return np.maximum(_FLOOR * power.mean(axis=1) - np.partition(power, rank)[:, rank], 0)


class Snapshots:
    """The directions, without the levels, of (F, M, T) spectra."""

    def __init__(self, spectra: Complex) -> None:
        bins, mics, frames = spectra.shape
        self.mics = mics
        self._upper = np.triu_indices(mics, 1)
        self._packed = np.empty((bins, mics * mics, frames), np.float32)
        self.power = np.empty((bins, frames), np.float32)
        first, second = self._upper
        for start in range(0, bins, 8):  # a few bins at a time stay in the cache
            part = slice(start, start + 8)
            real, imaginary = spectra[part].real, spectra[part].imag
            squares = real**2 + imaginary**2
            squares += _missing_noise(squares.mean(axis=1))[:, None, None]
            self.power[part] = power = squares.sum(axis=1)
            unit = spectra[part] * (1 / np.sqrt(power + 1e-30))[:, None]
            products = unit[:, first] * unit.conj()[:, second]
            self._packed[part, :mics] = squares / (power + 1e-30)[:, None]
            self._packed[part, mics : mics + len(first)] = products.real
            self._packed[part, mics + len(first) :] = products.imag

    def covariances(self, weights: Real) -> Complex:
        """(F, K, M, M) sums of the unit snapshots' outer products under (F, K, T) weights."""
        sums = weights @ self._packed.mT
        mics, (first, second) = self.mics, self._upper
        upper = sums[..., mics : mics + len(first)] + 1j * sums[..., mics + len(first) :]
        matrices = np.empty((*sums.shape[:2], mics, mics), np.complex64)
        matrices[..., first, second], matrices[..., second, first] = upper, upper.conj()
        matrices[..., range(mics), range(mics)] = sums[..., :mics]
        return matrices

    def quadratic_forms(self, matrices: Complex) -> Real:
        """(F, K, T) zᴴAz for (F, K, M, M) Hermitian A."""
        upper = 2 * matrices[..., self._upper[0], self._upper[1]]
        parts = [np.einsum("...mm->...m", matrices).real, upper.real, upper.imag]
        return np.concatenate(parts, axis=-1, dtype=np.float32) @ self._packed


def fit_mixture(snapshots: Snapshots, shapes: Complex, guide: Real, *, rounds: int) -> Real:
    """(F, K, T) posteriors of the classes.

    A class has one prior a frame, shared by all bins, so the bins agree on which class is which
    and no permutation has to be solved.

    Args:
        shapes: (F, K, M, M) spatial covariances to start from.
        guide: (F, K, T) fixed factors on the priors.
    """
    prior = np.ones(guide.shape[1:], np.float32)
    for remaining in reversed(range(rounds)):
        shapes = with_loading(shapes, 1e-4)
        log_volume = 2 * np.log(np.einsum("...mm->...m", np.linalg.cholesky(shapes)).real).mean(-1)
        # At a determinant of one, a class's density is just its quadratic form to the power −M.
        forms = snapshots.quadratic_forms(
            np.linalg.inv(shapes) * np.exp(log_volume)[..., None, None]
        )
        np.reciprocal(np.maximum(forms, 1e-6, out=forms), out=forms)
        posteriors = forms / forms.max(axis=1, keepdims=True)
        np.power(np.maximum(posteriors, 1e-3, out=posteriors), snapshots.mics, out=posteriors)
        posteriors *= guide
        posteriors *= prior
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        if remaining:
            prior = posteriors.mean(axis=0) + 1e-3
            shapes = snapshots.covariances(np.multiply(forms, posteriors, out=forms))
    return posteriors
