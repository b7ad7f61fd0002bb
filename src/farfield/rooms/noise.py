"""Made-up noises of many kinds, so that training needs no noise corpus."""

from collections.abc import Callable

import numpy as np
import scipy.fft

from farfield.geometry import diffuse_coherence
from farfield.types import Real

Rng = np.random.Generator


def at_level(signal: Real, reference: Real, ratio_db: float) -> Real:
    """`signal`, scaled to lie `ratio_db` below the power of `reference`."""
    power = np.mean(np.square(signal))
    gain = np.sqrt(np.mean(np.square(reference)) / power) if power else 0
    return signal * np.float32(gain * 10 ** (-ratio_db / 20))


def coloured(signal: Real, rate: int, rng: Rng, *, spread_db: float, tilt_db: float = 0) -> Real:
    """The signal through a random smooth filter that also rises by `tilt_db` an octave."""
    length = signal.shape[-1]
    size = scipy.fft.next_fast_len(length, real=True)
    knots = np.geomspace(50, rate / 2, rng.integers(4, 16))
    gain_db = rng.normal(0, spread_db, len(knots)) + tilt_db * np.log2(knots / 1000)
    gain = np.interp(scipy.fft.rfftfreq(size, 1 / rate), knots, 10 ** (gain_db / 20))
    return scipy.fft.irfft(scipy.fft.rfft(signal, size) * gain.astype(np.float32), size)[
        ..., :length
    ]


def diffuse_noise(mics: Real, length: int, rate: int, rng: Rng) -> Real:
    """(mics, length) pink noise that comes from all directions alike."""
    size = scipy.fft.next_fast_len(length, real=True)
    bands = 128  # the coherence is smooth, so neighbouring bins share one mixing matrix
    per_band = size // 2 // bands + 1
    frequencies = np.arange(bands * per_band).reshape(bands, per_band) * (rate / size)
    values, vectors = np.linalg.eigh(diffuse_coherence(mics, frequencies.mean(axis=1)))
    mixing = (vectors * np.sqrt(values.clip(1e-3))[:, None]).astype(np.float32)
    white = rng.standard_normal((bands, len(mics), 2 * per_band), np.float32)
    pink = (mixing @ white).view(np.complex64) / np.sqrt(frequencies.clip(100), dtype="f")[:, None]
    return scipy.fft.irfft(pink.transpose(1, 0, 2).reshape(len(mics), -1), size)[:, :length]


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _wander(length: int, rate: int, rng: Rng, speed_hz: float) -> Real:
    """A smooth random curve of about unit spread."""
    knots = rng.standard_normal(int(length / rate * speed_hz) + 2)
    places = np.linspace(0, len(knots) - 1, length)
    return np.interp(places, np.arange(len(knots)), knots).astype(np.float32)


def _partials(pitch_hz: Real, amplitudes: Real, rate: int, rng: Rng) -> Real:
    """A periodic sound that follows (samples,) pitches, read from a one-period table."""
    audible = amplitudes[: max(int(rate / 2 / pitch_hz.max()), 1)]
    table = scipy.fft.irfft(np.r_[0, audible * np.exp(2j * np.pi * rng.random(len(audible)))], 4096)
    phase = (np.cumsum(pitch_hz, dtype=float) * (4096 / rate)).astype(np.int64) & 4095
    return (table / table.std()).astype(np.float32)[phase]


def hiss(length: int, rate: int, rng: Rng) -> Real:
    """Fans, traffic, running water: steady, of any colour."""
    white = rng.standard_normal(length, np.float32)
    return coloured(white, rate, rng, spread_db=rng.uniform(0, 9), tilt_db=rng.uniform(-8, 3))


def gusts(length: int, rate: int, rng: Rng) -> Real:
    """Wind, rustling, scraping: hisses that swell and fade, each on its own."""
    total = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        swell = np.exp(rng.uniform(0.3, 1.6) * _wander(length, rate, rng, _log_uniform(rng, 1, 40)))
        total += at_level(hiss(length, rate, rng) * swell, np.ones(1), rng.uniform(0, 10))
    return total


def machine(length: int, rate: int, rng: Rng) -> Real:
    """Motors, hum, sirens: harmonics over a hiss, often with a beat."""
    drift = _log_uniform(rng, 1e-3, 0.2) * _wander(length, rate, rng, _log_uniform(rng, 0.2, 2))
    amplitudes = rng.lognormal(0, 1, 100) / np.arange(1, 101) ** rng.uniform(0, 2)
    tone = _partials(_log_uniform(rng, 25, 1500) * np.exp(drift), amplitudes, rate, rng)
    sound = tone + at_level(hiss(length, rate, rng), tone, rng.uniform(-15, 25))
    beat = np.arange(length, dtype=np.float32) * (2 * np.pi * _log_uniform(rng, 0.7, 25) / rate)
    return sound * np.exp(rng.uniform(0, 1.5) * rng.integers(2) * np.sin(beat)).astype(np.float32)


def clatter(length: int, rate: int, rng: Rng) -> Real:
    """Crockery, keys, steps, doors: a few objects that are struck and ring."""
    total = np.zeros(length + rate, np.float32)
    time = np.arange(rate // 2, dtype=np.float32) / rate
    for _ in range(rng.integers(1, 7)):
        lowest = _log_uniform(rng, 80, 2500)
        modes = rng.uniform(lowest, min(8 * lowest, rate / 2), (rng.integers(1, 10), 1))
        decays = _log_uniform(rng, 8, 150) * rng.uniform(0.6, 1.6, modes.shape)
        ring = np.sin(2 * np.pi * modes.astype("f") * time) * np.exp(-decays.astype("f") * time)
        knock = hiss(len(time), rate, rng) * np.exp(-_log_uniform(rng, 10, 400) * time)
        strike = rng.lognormal(0, 0.7, len(modes)).astype(np.float32) @ ring
        strike += at_level(knock, strike, rng.uniform(-15, 15))
        for start in rng.integers(
            length, size=1 + rng.poisson(rng.uniform(0.2, 4) * length / rate)
        ):
            total[start : start + len(strike)] += rng.lognormal(0, 0.9) * strike
    sound = total[:length]
    return sound + at_level(gusts(length, rate, rng), sound, rng.uniform(0, 35))


def music(length: int, rate: int, rng: Rng) -> Real:
    """A few instruments that play held or plucked notes, sometimes over drums."""
    total = np.zeros(length, np.float32)
    beat = round(rng.uniform(0.1, 0.5) * rate)
    for _ in range(rng.integers(1, 6)):
        note = beat * int(rng.choice([1, 2, 4, 8]))
        steps = np.repeat(rng.integers(-7, 8, length // note + 1), note)[:length]
        time = np.arange(length, dtype=np.float32) / rate
        vibrato = rng.uniform(0, 0.3) * rng.integers(2) * np.sin(2 * np.pi * 5.5 * time)
        pitch = _log_uniform(rng, 60, 900) * np.exp2((steps + vibrato) / 12)
        amplitudes = rng.lognormal(0, 0.6, 40) / np.arange(1, 41) ** rng.uniform(0.5, 2.5)
        since = time[:note]
        shape = np.exp(-_log_uniform(rng, 0.2, 12) * since) * np.minimum(since / 0.01, 1)
        voice = _partials(pitch, amplitudes, rate, rng) * np.resize(shape, length)
        total += rng.uniform(0.3, 1) * voice
    if rng.random() < 0.5:
        hit = np.exp(-rng.uniform(15, 60) / rate * np.arange(beat, dtype=np.float32))
        total += at_level(
            hiss(length, rate, rng) * np.resize(hit, length), total, rng.uniform(0, 15)
        )
    return total


NOISES: dict[str, Callable[[int, int, Rng], Real]] = {
    kind.__name__: kind for kind in (hiss, gusts, machine, clatter, music)
}


def random_noise(length: int, rate: int, rng: Rng) -> Real:
    """(length,) of one of the kinds above, at unit power."""
    kind = list(NOISES.values())[rng.integers(len(NOISES))]
    return at_level(kind(length, rate, rng), np.ones(1), 0)
