import numpy as np

from farfield.speakers import IvectorStatistics, TotalVariability, update_total_variability


def sampled(rng, rank, utterances=3000):
    loadings = rng.normal(0, 0.4, (8, 5, rank)).astype(np.float32)
    counts = rng.uniform(0, 30, (utterances, 8)).astype(np.float32)
    offsets = np.einsum("cfr,ur->ucf", loadings, rng.standard_normal((utterances, rank)))
    noise = np.sqrt(counts)[..., None] * rng.standard_normal(offsets.shape)
    return TotalVariability(loadings), counts, (counts[..., None] * offsets + noise).astype("f")


def test_ivectors_equal_equation_2_15(rng):
    for rank in (6, 7):  # the packed layout differs between even and odd sizes
        model, counts, first = sampled(rng, rank, 5)
        flat = model.loadings.reshape(-1, rank).astype(float)
        plain = [
            np.linalg.solve(np.eye(rank) + (flat.T * n.repeat(5)) @ flat, flat.T @ f.ravel())
            for n, f in zip(counts, first)
        ]
        assert np.allclose(model.extract(counts, first), plain, atol=1e-4)
        assert np.allclose(model.extract_one(counts[0], first[0]), plain[0], atol=1e-3)


def test_em_recovers_a_planted_matrix_and_never_loses_likelihood(rng):
    truth, counts, first = sampled(rng, 3)
    model, likelihoods = TotalVariability.random(8, 5, 3, rng), []
    for _ in range(8):
        halves = [IvectorStatistics.empty(model) for _ in range(2)]
        for start, half in enumerate(halves):
            half.gather(model, counts[start::2], first[start::2])
        statistics = halves[0] + halves[1]
        likelihoods.append(statistics.log_likelihood / len(counts))
        model = update_total_variability(model, statistics)
    found, wanted = (each.loadings.reshape(-1, 3) for each in (model, truth))
    assert np.diff(likelihoods).min() > -1e-3
    assert np.linalg.norm(found @ found.T - wanted @ wanted.T) < 0.06 * np.linalg.norm(
        wanted @ wanted.T
    )
