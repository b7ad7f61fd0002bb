"""Train the bundled speech detector: speech_detector.py SPEECH_FOLDER OUT.safetensors

Speech and made-up noises go through random rooms once. Every step then mixes them afresh as
band powers, which costs almost nothing and never shows the network one mixture twice.
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy

from farfield.audio import Recording, resample
from farfield.features.cepstra import mel_power
from farfield.features.speech import (
    DETECTOR_MEL,
    DILATIONS,
    detector_input,
    detector_layers,
    with_neighbours,
)
from farfield.geometry import MicArray
from farfield.rooms import excerpt, make_scene, play, random_noise

RATE, BANDS, WIDTH, BATCH = DETECTOR_MEL.rate, DETECTOR_MEL.bands, 128, 16
LENGTH = 5 * RATE
ONE_MIC = MicArray(np.zeros((1, 3)))


def band_power(signal):
    power = mel_power(signal, DETECTOR_MEL)
    return power / (power.mean() + 1e-20)


def make_pools(files, rng):
    """Speech as heard, the same without its recording's own noise, when it is spoken, and noise."""
    rooms = [make_scene("random", ONE_MIC, rng).responses(RATE)[0] for _ in range(600)]

    def somewhere(signal):
        if rng.random() < 0.3:
            return signal
        response = rooms[rng.integers(len(rooms))]
        return play(signal, response[:, np.abs(response).argmax() // 2 :])[0]

    heard, voiced, spoken = [], [], []
    for file in files:
        dry = resample(Recording.open(file).read(RATE)[0], RATE, RATE * rng.uniform(0.85, 1.15))
        dry = excerpt(dry, LENGTH, rng)
        close, far = band_power(dry), band_power(somewhere(dry))
        above = np.maximum(close - 5 * np.percentile(close, 10, axis=0), 0)
        level = (above / close.mean(axis=0).clip(1e-9) ** 0.7).mean(axis=1)
        active = level > np.percentile(level, 95) / 100
        heard.append(far)
        voiced.append(np.maximum(far - 2 * np.percentile(far, 3, axis=0), 0))
        spoken.append(np.convolve(active, np.ones(5), "same") >= 2)
    noises = [band_power(somewhere(random_noise(LENGTH, RATE, rng))) for _ in range(5000)]
    return np.array(heard), np.array(voiced), np.array(spoken), np.array(noises)


def colour(rng, spread_db):
    knots = rng.normal(0, spread_db, rng.integers(2, 9))
    return 10 ** (np.interp(np.linspace(0, len(knots) - 1, BANDS), range(len(knots)), knots) / 10)


def mixture(pools, frames, rng):
    """The network's input for one random mixture, and what it should put out."""
    heard, voiced, spoken, noises = pools
    total, speech, presence = np.zeros((frames, BANDS)), np.zeros((frames, BANDS)), np.zeros(frames)
    for _ in range(rng.choice(3, p=[0.2, 0.68, 0.12])):
        index, start = rng.integers(len(heard)), rng.integers(heard.shape[1] - frames + 1)
        gate = np.ones(frames)
        if rng.random() < 0.3:
            gate = np.roll(np.arange(frames) < rng.uniform(0.2, 1) * frames, rng.integers(frames))
        gain = colour(rng, 4) * gate[:, None]
        total += gain * heard[index, start : start + frames]
        speech += gain * voiced[index, start : start + frames]
        presence = np.maximum(presence, gate * spoken[index, start : start + frames])
    ratio_db = rng.uniform(-10, 15) if rng.random() < 0.7 else rng.uniform(15, 70)
    for extra_db in (0, *rng.uniform(0, 30, rng.integers(3))):
        start = rng.integers(noises.shape[1] - frames + 1)
        noise = noises[rng.integers(len(noises)), start : start + frames] * colour(rng, 5)
        # Pre-emphasis favours treble; undo it, so that the ratio is that of the waveforms.
        noise *= ((total @ UNEMPHASIS).mean() or 1) / ((noise @ UNEMPHASIS).mean() + 1e-20)
        noise *= 10 ** (-(ratio_db + extra_db) / 10)
        interference = 0.6 * np.sqrt(total * noise) * rng.standard_normal(total.shape)
        total = np.maximum(total + noise + interference, 0.1 * (total + noise))
    share = np.minimum(speech / (total + 1e-20), 1)
    if rng.random() < 0.15:  # a telephone, or a low rate
        kept = (np.arange(BANDS) < rng.integers(44, 58)) & (np.arange(BANDS) >= rng.integers(8))
        total, share = total * np.where(kept, 1, 10 ** rng.uniform(-8, -3)), share * kept
    presence *= np.convolve(share.mean(axis=1) > 0.04, np.ones(5), "same") >= 1
    return detector_input(total.astype(np.float32)), np.column_stack([share, presence])


_CENTRES_HZ = np.interp(range(BANDS), DETECTOR_MEL.band_position(np.arange(8000)), range(8000))
UNEMPHASIS = 1 / abs(1 - 0.97 * np.exp(2j * np.pi * _CENTRES_HZ / RATE)) ** 2


def gradients(weights, inputs, targets):
    """Cross-entropy and its gradient, in which presence counts as much as 20 bands."""
    *hidden, logits = detector_layers(inputs, weights)
    importance = np.r_[np.ones(BANDS), 20].astype(np.float32) / targets.size
    loss = ((np.logaddexp(0, logits) - targets * logits) * importance).sum()
    found = {}

    def back(name, values, error):
        flat = error.reshape(-1, error.shape[-1])
        found[f"{name}.weight"] = values.reshape(len(flat), -1).T @ flat
        found[f"{name}.bias"] = flat.sum(axis=0)
        return (flat @ weights[f"{name}.weight"].T).reshape(values.shape)

    error = back("out", hidden[-1], (0.5 + 0.5 * np.tanh(logits / 2) - targets) * importance)
    for index, dilation in reversed(list(enumerate(DILATIONS))):
        active = hidden[index + 1] > hidden[index]
        wide = back(index, with_neighbours(hidden[index], dilation), error * active)
        error = error + wide[..., WIDTH:-WIDTH]
        error[:, :-dilation] += wide[:, dilation:, :WIDTH]
        error[:, dilation:] += wide[:, :-dilation, -WIDTH:]
    back("in", inputs, error)
    return loss, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=10_000)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    pools = make_pools(sorted(args.speech.rglob("*.opus")), rng)

    shapes = {"in": (2 * BANDS, WIDTH), "out": (WIDTH, BANDS + 1)}
    shapes |= dict.fromkeys(range(len(DILATIONS)), (3 * WIDTH, WIDTH))
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(0, 0.5 / shape[0] ** 0.5, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(shape[1], np.float32)
    moments = {
        name: (np.zeros_like(value), np.zeros_like(value)) for name, value in weights.items()
    }

    losses = []
    for step in range(1, args.steps + 1):
        frames = rng.integers(50, pools[0].shape[1])
        batch = zip(*(mixture(pools, frames, rng) for _ in range(BATCH)))
        loss, found = gradients(weights, *(np.array(part, np.float32) for part in batch))
        pace = 1.5e-3 * min(step / 300, 1.01 - step / args.steps)
        for name, (mean, square) in moments.items():  # Adam
            mean += 0.1 * (found[name] - mean)
            square += 0.01 * (found[name] ** 2 - square)
            weights[name] -= pace * mean / (np.sqrt(square) + 1e-8)
        losses.append(loss)
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
            halves = {name: value.astype(np.float16) for name, value in weights.items()}
            safetensors.numpy.save_file(halves, args.out)


if __name__ == "__main__":
    main()
