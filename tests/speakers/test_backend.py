import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from farfield.speakers import (
    Backend,
    Calibration,
    ImpostorTail,
    Plda,
    Projection,
    SpeakerStatistics,
    fit_plda,
)
from farfield.speakers.calibration import qualities


def planted(rng, speakers=4000):
    voices, channels = rng.standard_normal((6, 3)), rng.standard_normal((6, 2))
    within = channels @ channels.T + np.diag(rng.uniform(0.3, 1, 6))
    labels = np.repeat(np.arange(speakers), rng.integers(1, 6, speakers))
    vectors = (rng.standard_normal((speakers, 3)) @ voices.T)[labels]
    vectors += rng.multivariate_normal(np.ones(6), within, len(labels))
    return Plda(np.ones(6), voices @ voices.T, within), vectors, labels


def joint(plda, vectors):
    """The log density of vectors that one speaker made."""
    count = len(vectors)
    covariance = np.kron(np.ones((count, count)), plda.between) + np.kron(
        np.eye(count), plda.within
    )
    return multivariate_normal(np.tile(plda.mean, count), covariance).logpdf(np.ravel(vectors))


@pytest.mark.parametrize("count", [1, 3])
def test_plda_scores_equal_the_joint_gaussians(rng, count):
    plda, vectors, _ = planted(rng, 10)
    known, test = vectors[:count], vectors[-1:]
    score = plda.enrolment_terms(known.mean(0)[None], np.array([count])) @ plda.test_terms(test).T
    plain = joint(plda, [*known, *test]) - joint(plda, known) - joint(plda, test)
    assert score.item() == pytest.approx(plain)


@pytest.mark.parametrize("channel_rank", [None, 2])
def test_em_recovers_a_planted_plda(rng, channel_rank):
    truth, vectors, labels = planted(rng)
    found = fit_plda(
        SpeakerStatistics.gather(vectors, labels), rank=3, channel_rank=channel_rank, passes=40
    )
    for name in ("between", "within"):
        wanted = getattr(truth, name)
        assert np.linalg.norm(getattr(found, name) - wanted) < 0.07 * np.linalg.norm(wanted)


@pytest.mark.parametrize("channel_rank", [None, 2])
def test_plda_likelihood_never_falls(rng, channel_rank):
    _, vectors, labels = planted(rng, 60)
    statistics = SpeakerStatistics.gather(vectors, labels)
    models = [fit_plda(statistics, rank=3, channel_rank=channel_rank, passes=n) for n in range(6)]
    likelihoods = [sum(joint(m, vectors[labels == s]) for s in range(60)) for m in models]
    assert np.diff(likelihoods).min() > -1e-6


def test_more_dimensions_than_vectors_and_lone_recordings_still_train(rng):
    labels = np.array([0, 0, 0, 1, 1, 1, 2, 2, 3, 4])
    centres = rng.standard_normal((5, 50))
    vectors = centres[labels] + 0.2 * rng.standard_normal((10, 50))
    projection = Projection.lda(vectors, labels, 200, shrinkage=0.05)
    plda = fit_plda(SpeakerStatistics.gather(projection(vectors), labels))
    backend, seconds = Backend(projection, ImpostorTail(0, 1), plda), np.ones(5)
    scores = backend.score_all(
        backend.enrolments(list(centres[:, None]), seconds), backend.tests(centres, seconds)
    )
    assert scores.argmax(axis=0).tolist() == [0, 1, 2, 3, 4]


def test_normalised_scores_equal_the_plain_formula(rng):
    left, right, cohort = (rng.standard_normal((count, 8)) for count in (300, 400, 50))
    left, right, cohort = (v / np.linalg.norm(v, axis=1)[:, None] for v in (left, right, cohort))
    backend = Backend(Projection.identity(8), ImpostorTail(0, 1), cohort=cohort, closest=10)
    sides = (
        backend.enrolments(list(left[:, None]), np.ones(300)),
        backend.tests(right, np.ones(400)),
    )
    tops = [np.sort(cohort @ vector)[-10:] for vector in (left[1], right[2])]
    plain = np.mean([(left[1] @ right[2] - top.mean()) / top.std() for top in tops])
    assert backend.score_all(*sides)[1, 2] == pytest.approx(plain, abs=1e-3)
    assert backend.score_pairs(*sides, np.array([1]), np.array([2])) == pytest.approx(
        plain, abs=1e-3
    )


def test_calibration_finds_the_true_ratio_at_each_duration(rng):
    seconds, targets = rng.choice([1.0, 16.0], 200_000), rng.random(200_000) < 0.3
    distance = np.where(seconds == 1, 1, 3)
    enrolments, tests = qualities(20 + 0 * seconds, 0 * seconds), qualities(seconds, 0 * seconds)
    calibration = Calibration.fit(rng.normal(distance * targets), targets, enrolments, tests)
    found = calibration(np.ones(2), enrolments[:2], qualities(np.array([1, 16]), np.zeros(2)))
    assert found == pytest.approx([1 - 0.5, 3 - 4.5], abs=0.06)


def test_the_threshold_holds_in_the_worst_condition(rng):
    tail = ImpostorTail.fit([rng.normal(0, 1, 100_000), rng.normal(1, 2, 100_000)])
    assert norm(1, 2).sf(tail.threshold(0.01)) == pytest.approx(0.01, rel=0.15)
