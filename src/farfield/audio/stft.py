"""The short-time Fourier transform. Spectra are (bins, channels, frames), everywhere."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from farfield.types import Complex, Real


@dataclass(frozen=True)
class Stft:
    """Hann frames of `size` samples, a multiple of `hop`. Frame t is centred on sample t·hop."""

    size: int
    hop: int

    @property
    def window(self) -> Real:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    def frequencies_hz(self, rate: int) -> Real:
        return np.arange(self.size // 2 + 1) * (rate / self.size)

    def forward(self, samples: Real) -> Complex:
        """(channels, samples) to (bins, channels, frames)."""
        channels, length = samples.shape
        count = -(-length // self.hop) + 1
        padded = np.zeros((channels, (count - 1) * self.hop + self.size), np.float32)
        padded[:, self.size // 2 :][:, :length] = samples
        spectra = np.empty((self.size // 2 + 1, channels, count), np.complex64)
        window = self.window
        for channel, signal in enumerate(padded):  # one at a time stays in the cache
            frames = sliding_window_view(signal, self.size)[:: self.hop]
            spectra[:, channel] = scipy.fft.rfft(frames * window).T
        return spectra

    def inverse(self, spectra: Complex, length: int) -> Real:
        """(bins, channels, frames) to (channels, length), by weighted overlap-add."""
        window = self.window
        frames = scipy.fft.irfft(spectra.transpose(1, 2, 0), self.size) * window
        weight = self._overlap_add(np.broadcast_to(window**2, (1, *frames.shape[1:])))
        kept = slice(self.size // 2, self.size // 2 + length)
        return self._overlap_add(frames)[:, kept] / weight[:, kept]

    def _overlap_add(self, frames: Real) -> Real:
        channels, count, _ = frames.shape
        overlap = self.size // self.hop
        total = np.zeros((channels, count + overlap - 1, self.hop), np.float32)
        for shift in range(overlap):
            total[:, shift : shift + count] += frames[..., shift * self.hop :][..., : self.hop]
        return total.reshape(channels, -1)
