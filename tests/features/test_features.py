import numpy as np
import pytest
from support import RATE, kaldi_features, voice

from farfield.features import (
    FeatureSettings,
    MelSettings,
    detect_speech,
    log_mel,
    mfcc,
    sliding_normalize,
    with_deltas,
)
from farfield.features.traits import track_pitch
from farfield.rooms import NOISES, mix


@pytest.mark.parametrize("window", ["povey", "hamming"])
def test_bands_equal_kaldis(window):
    signal = 32768 * voice("cori", 3) + 50
    theirs = kaldi_features("Fbank", signal, bands=80, window=window)
    assert np.abs(log_mel(signal, MelSettings(RATE, 80, window=window)) - theirs).max() < 0.02


def test_mfcc_equal_kaldis():
    signal = 32768 * voice("john", 3)
    theirs = kaldi_features("Mfcc", signal, bands=30, cepstra=20)
    assert np.abs(mfcc(signal, MelSettings(RATE, 30), 20) - theirs).max() < 0.02


def test_deltas_of_a_parabola_are_its_derivatives():
    time = np.arange(20.0)[:, None]
    inner = with_deltas(time**2, 2)[4:-4]
    assert np.allclose(inner, np.hstack([time**2, 2 * time, 2 + 0 * time])[4:-4])


def test_sliding_normalisation_equals_a_loop(rng):
    features = rng.normal(5, 3, (50, 2))
    windows = [features[min(max(t - 5, 0), 40) :][:10] for t in range(50)]
    plain = [(row - each.mean(0)) / each.std(0) for row, each in zip(features, windows)]
    assert np.allclose(sliding_normalize(features, 10, variance=True), plain, atol=1e-5)


def test_features_do_not_depend_on_level_or_offset():
    def features(signal):
        return FeatureSettings().extract(signal, detect_speech(signal))

    loud = features(voice("john"))
    assert loud.shape[1] == 60
    assert np.allclose(features(voice("john") / 1000 + 1e-4), loud, atol=0.02)


@pytest.mark.parametrize("kind", NOISES)
def test_speech_is_found_where_it_was_planted_and_not_in_noise(rng, kind):
    noise = NOISES[kind](6 * RATE, RATE, rng)
    speech = detect_speech(mix(np.pad(voice("cori", 2), 2 * RATE), [(noise, 5)]))
    assert detect_speech(noise).seconds < 0.5
    assert speech.presence_at(np.linspace(2.1, 3.9, 50)).mean() > 0.6
    assert speech.presence_at(np.r_[0:1.8:25j, 4.2:6:25j]).mean() < 0.15


@pytest.mark.parametrize("pitch", [85, 140, 260])
def test_a_planted_pitch_is_found(pitch):
    time = np.arange(RATE) / RATE
    signal = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 15))
    assert np.median(track_pitch(signal.astype(np.float32))[1]) == pytest.approx(pitch, rel=0.02)
