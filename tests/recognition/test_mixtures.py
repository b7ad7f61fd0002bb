from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
import soundfile
from scipy.stats import kstest
from sklearn.mixture import GaussianMixture
from support import EXAMPLES, RATE, voice

import farfield
from farfield.features import Compensation, MelSettings, warp
from farfield.features.cepstra import mel_power
from farfield.geometry.steering import penalized_distances
from farfield.speakers import Combination, MixtureBackend, fit_gmm
from farfield.speakers.gmm import adapt_means
from farfield.training import PRESETS


def test_the_papers_distances():
    places = [
        (3, 2, 4),
        (3, 5, 4),
        (-3, 5, 4),
        (-4, 4, 4),
        (-4, 5, 4),
        (2, 3, 0),
        (0, 2, 0),
        (-4, 2, 0),
    ]
    assert penalized_distances(np.array(places)) == pytest.approx(
        [14.5, 10, 10, 12, 11.4, 4.3, 2, 10], abs=0.05
    )
    array = farfield.MicArray(np.array(places) / 2).rotated(40)
    assert array.nearness((0, 0, 0), 130)[1] == pytest.approx(1 / 5)


@pytest.mark.parametrize(
    ("frames", "window"), [(900, 300), (301, 300), (120, 300), (50, 7), (1, 300)]
)
@pytest.mark.parametrize("padded", [False, True])
def test_warping_equals_a_plain_version(rng, frames, window, padded):
    features = rng.exponential(size=(frames, 3)).astype(np.float32) - 1
    around = np.pad(features, [(window, window), (0, 0)])
    plain = np.empty_like(features)
    for frame, dim in np.ndindex(features.shape):
        start = max(min(frame - window // 2, frames - window), 0)
        others = around[frame + window - window // 2 :] if padded else features[start:]
        smaller = others[:window, dim] < features[frame, dim]
        plain[frame, dim] = NormalDist().inv_cdf((smaller.sum() + 0.5) / len(smaller))
    assert warp(features, window, padded=padded) == pytest.approx(plain, abs=1e-5)


def test_warped_features_are_standard_normal(rng):
    drifting = rng.exponential(size=(5000, 1)) * np.linspace(1, 3, 5000)[:, None]
    assert kstest(warp(drifting, 300)[:, 0], "norm").statistic < 0.01


def test_compensation_equals_its_formula(rng):
    now, before = rng.random((2, 5, 257))
    g = abs(1 - 0.9 * np.exp(2j * np.pi * np.arange(257) / 512))
    assert Compensation()(now, before) == pytest.approx(
        np.maximum(now - g * before, 0.1 * now), abs=1e-6
    )
    # A sound that repeats after T has Y(t − T) = Y(t), so only the floor b is left where g is 1.
    signal, mel = np.tile(rng.standard_normal(400), 90), MelSettings(RATE, 20)
    kept = mel_power(signal, mel, Compensation(0.025, floor=0.2, tilt=0)) / mel_power(signal, mel)
    assert kept[3:] == pytest.approx(0.04, rel=1e-3)
    assert kept[0] == pytest.approx(1, rel=1e-3)


def test_likelihoods_and_map_equal_plain_versions(rng):
    ubm, frames = fit_gmm(rng.standard_normal((2000, 3)), 4), rng.normal(0.5, 1, (200, 3))
    peer = GaussianMixture(4, covariance_type="diag")
    peer.weights_, peer.means_, peer.precisions_cholesky_ = (
        ubm.weights,
        ubm.means,
        ubm.covariances**-0.5,
    )
    assert ubm.log_likelihoods(frames) == pytest.approx(peer.score_samples(frames), abs=1e-4)
    shares = peer.predict_proba(frames)
    alpha = (shares.sum(0) / (shares.sum(0) + 16))[:, None]
    plain = alpha * (shares.T @ frames) / shares.sum(0)[:, None] + (1 - alpha) * ubm.means
    assert adapt_means(ubm, frames, 16).means == pytest.approx(plain, abs=2e-3)


def test_combinations_hold_the_amount_equal_and_add_their_scores(rng):
    channels = [np.column_stack([np.full(300, n), rng.normal(n, 1, (300, 2))]) for n in (0, 2, 3)]
    ((_, mixed),) = Combination("data").training_sets(np.vstack(channels))
    assert np.array_equal(
        mixed, np.vstack([each[100 * n :][:100, 1:] for n, each in enumerate(channels)])
    )

    def score(enrolment, *combination):
        backend = MixtureBackend(components=4, combination=Combination(*combination))
        sides = backend.enrolments([enrolment], np.ones(1)), backend.tests(channels[:1], np.ones(1))
        return backend.score_all(*sides).item()

    alone = [score([each]) for each in channels]
    assert score(channels, "decision") == pytest.approx(np.mean(alone))
    assert score(channels, "decision", [3, 9, 1, 0]) == pytest.approx(
        0.75 * alone[0] + 0.25 * alone[1]
    )
    assert score(channels, "both") == pytest.approx((np.mean(alone) + score(channels, "data")) / 2)
    with pytest.raises(farfield.FarfieldError, match="do not cover"):
        score(channels, "decision", [1, 1])


def test_closed_set_models_work_through_the_gallery_and_need_no_training(run):
    for name in ("cori", "john"):
        speech = voice(name, 10)
        soundfile.write(
            f"{name}.wav", np.column_stack([speech, np.convolve(speech, [0.5, 0.4], "same")]), RATE
        )
        assert (
            run("enroll", name, f"{name}.wav", "--model", "gmm", "--front-end", "each").status == 0
        )
    test = ["identify", EXAMPLES / "people/john.flac", "--start", 10, "--json"]
    scores = set()
    for options in ([], ["--combine", "data"], ["--combine", "both"], ["--channel-weights", "1,4"]):
        (talker,) = run(*test, *options).objects[0]["talkers"]
        assert (talker["speaker"], talker["threshold"]) == ("john", None)
        scores.add(talker["score"])
    assert len(scores) == 4
    for refused in (
        ["verify", "john", "john.wav"],
        ["diarize", "john.wav"],
        ["embed", ".", "-o", "e.npz", "--model", "gmm"],
    ):
        assert run(*refused).status == 2
    assert run(*test, "--model", "bundled").objects[0]["talkers"][0]["speaker"] == "john"


def test_gmm_ubm_is_trained_stored_and_open_to_strangers(corpus, tmp_path):
    preset = PRESETS["gmm-ubm"]
    robust = replace(preset.features[0], normalization="warp", compensation=Compensation())
    settings = replace(preset, components=32, features=(robust,))
    model = farfield.train(corpus, tmp_path / "ubm", settings, workers=farfield.Workers(1))
    assert model.embedder.features == robust
    recognizer = farfield.Recognizer(tmp_path / "ubm")
    recognizer.enroll("john", voice("john", 8), rate=RATE)
    own, other = (recognizer.verify("john", voice(name, 5, 8), RATE) for name in ("john", "cori"))
    assert own.talkers[0].score > other.talkers[0].score
    assert not other.accepted
