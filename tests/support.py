"""Inputs that several test files build."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from farfield.geometry import plane_wave_delays_s, unit_vectors

RATE = 16_000
EXAMPLES = Path(__file__).parents[1] / "examples"
SHARED = Path(__file__).parents[2] / "shared" / "data"


@cache
def example(name):
    """(channels, samples), or (samples,) if it is mono."""
    samples = soundfile.read(EXAMPLES / f"{name}.flac", dtype="float32")[0].T
    samples.flags.writeable = False
    return samples


def voice(name, seconds=5, start=0):
    return example(f"people/{name}")[round(start * RATE) :][: round(seconds * RATE)]


def delayed(signal, delays_s):
    hertz = np.fft.rfftfreq(len(signal), 1 / RATE)
    shifts = np.exp(-2j * np.pi * np.outer(delays_s, hertz))
    return np.fft.irfft(np.fft.rfft(signal) * shifts, len(signal)).astype(np.float32)


def from_direction(signal, array, azimuth_deg):
    return delayed(signal, plane_wave_delays_s(array.positions, unit_vectors(azimuth_deg)))


def error_db(found, wanted):
    return 10 * np.log10((abs(found - wanted) ** 2).sum() / (abs(wanted) ** 2).sum() + 1e-30)


def degrees_off(found, wanted):
    return abs((found - wanted + 180) % 360 - 180)


def kaldi_features(kind, signal, *, bands, window="povey", cepstra=None):
    import kaldi_native_fbank as kaldi

    options = getattr(kaldi, f"{kind}Options")()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.mel_opts.num_bins, options.mel_opts.high_freq, options.use_energy = bands, 0, False
    if cepstra:
        options.num_ceps = cepstra
    computer = getattr(kaldi, f"Online{kind}")(options)
    computer.accept_waveform(RATE, signal.tolist())
    computer.input_finished()
    return np.array([computer.get_frame(i) for i in range(computer.num_frames_ready)])
