"""Passes over the data. Workers read shards from disk and return statistics that add."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial, reduce
from operator import add

import numpy as np

from farfield.errors import FarfieldError
from farfield.speakers import (
    Gmm,
    GmmStatistics,
    IvectorStatistics,
    TotalVariability,
    fit_gmm,
    update_gmm,
    update_total_variability,
)
from farfield.speakers.gmm import with_full_covariances
from farfield.training.checkpoints import Checkpoint
from farfield.training.settings import TrainingSettings
from farfield.types import Real
from farfield.workers import Workers, batched

_SEED_FRAMES = 1000  # a component, in the sample that starts the UBM
_PASS_FRAMES = 8000  # a component, in a pass; more changes nothing
_BATCH = 512


def _frames(stride: int, places: Sequence[Checkpoint]) -> Real:
    return np.concatenate([p.load("frames")["frames"][::stride].astype(np.float32) for p in places])


def _gmm_statistics(gmm: Gmm, stride: int, places: Sequence[Checkpoint]) -> GmmStatistics:
    return GmmStatistics.gather(gmm, _frames(stride, places))


def train_ubm(
    places: Sequence[Checkpoint], settings: TrainingSettings, workers: Workers
) -> tuple[Gmm, Checkpoint]:
    components = settings.components
    total = sum(int(place.load("lengths")["lengths"].sum()) for place in places)
    if total < 20 * components:
        raise FarfieldError(
            f"{total / 100:.0f} s of speech are too little for {components} components: "
            "bring more, or ask for fewer"
        )

    def seed() -> dict[str, Real]:
        sample = _frames(max(total // (_SEED_FRAMES * components), 1), places)
        return asdict(next(workers.map(partial(fit_gmm, components=components), [sample])))

    def next_pass(gmm: Gmm) -> dict[str, Real]:
        gather = partial(_gmm_statistics, gmm, max(total // (_PASS_FRAMES * components), 1))
        return asdict(update_gmm(gmm, reduce(add, workers.map(gather, batched(places, 8)))))

    stored = places[0].then("ubm", [place.path.name for place in places], components)
    gmm = Gmm(**stored.or_make(seed))
    if settings.full_covariance:
        gmm = with_full_covariances(gmm)
    for _ in workers.progress(range(settings.ubm_passes), "Background model", settings.ubm_passes):
        stored = stored.then("ubm", settings.full_covariance)
        gmm = Gmm(**stored.or_make(partial(next_pass, gmm)))
    return gmm, stored


def statistics_of(
    places: Sequence[Checkpoint], ubm: Gmm, stored: Checkpoint, workers: Workers
) -> list[Checkpoint]:
    """For each stored shard of features, where its examples' statistics are."""
    results = {place: place.then("statistics", stored.path.name) for place in places}
    waiting = batched([job for job in results.items() if not job[1].done], 4)
    for _ in workers.map(partial(_store_statistics, ubm), waiting, "Statistics"):
        pass
    return [results[place] for place in places]


def _store_statistics(ubm: Gmm, jobs: Sequence[tuple[Checkpoint, Checkpoint]]) -> None:
    for source, result in jobs:
        frames, lengths = source.load("frames", "lengths").values()
        counts = np.empty((len(lengths), len(ubm.weights)), np.float32)
        first = np.empty((len(lengths), *ubm.means.shape), np.float16)
        for row, end in enumerate(np.cumsum(lengths)):
            features = frames[end - lengths[row] : end].astype(np.float32)
            counts[row], first[row] = ubm.centred_statistics(features)
        result.save(counts=counts, first=first)


def _batches(places: Sequence[Checkpoint], stride: int = 1) -> Iterator[tuple[Real, Real]]:
    """Counts and first-order statistics of some hundred examples at a time."""
    held: list[dict[str, Real]] = []
    for index, place in enumerate(places, 1):
        held.append({name: np.ascontiguousarray(a[::stride]) for name, a in place.load().items()})
        if (count := sum(len(part["counts"]) for part in held)) >= _BATCH or index == len(places):
            counts, first = (
                np.concatenate([p[name] for p in held]) for name in ("counts", "first")
            )
            held = []
            for start in range(0, count, 2 * _BATCH):
                yield counts[start : start + 2 * _BATCH], first[start : start + 2 * _BATCH]


def _ivector_statistics(model: TotalVariability, places: Sequence[Checkpoint]) -> IvectorStatistics:
    statistics = IvectorStatistics.empty(model)
    for counts, first in _batches(places):
        statistics.gather(model, counts, first)
    return statistics


def train_extractor(
    places: Sequence[Checkpoint], ubm: Gmm, settings: TrainingSettings, workers: Workers
) -> TotalVariability:
    def next_pass(model: TotalVariability) -> dict[str, Real]:
        if model.is_large and not workers.scheduler:  # one process, whose products use every core
            statistics = _ivector_statistics(model, places)
        else:
            # Large sums cost more to send than to make, so then each worker returns just one.
            size = -(-len(places) // workers.count) if model.is_large else max(len(places) // 16, 8)
            groups = batched(places, size)
            statistics = reduce(add, workers.map(partial(_ivector_statistics, model), groups))
        return {"loadings": update_total_variability(model, statistics).loadings}

    rng = np.random.default_rng(settings.sampling.seed)
    components, dims = ubm.means.shape
    model = TotalVariability.random(components, dims, settings.ivector_dims or 0, rng)
    stored = places[0].then("extractor", [place.path.name for place in places], model.rank)
    passes = settings.extractor_passes
    for _ in workers.progress(range(passes), "Extractor", passes):
        stored = stored.then("extractor")
        model = TotalVariability(**stored.or_make(partial(next_pass, model)))
    # Half precision halves the model on disk. Rounding now lets the back end see what users will.
    return TotalVariability(model.loadings.astype(np.float16).astype(np.float32))


def _ivectors(model: TotalVariability, stride: int, places: Sequence[Checkpoint]) -> Real:
    nothing = np.zeros((0, model.rank), np.float32)
    return np.concatenate([nothing, *(model.extract(*batch) for batch in _batches(places, stride))])


def ivectors_of(
    places: Sequence[Checkpoint], stride: int, model: TotalVariability, workers: Workers
) -> Real:
    if model.is_large and not workers.scheduler:
        return _ivectors(model, stride, places)
    groups = batched(places, 16)
    return np.concatenate(list(workers.map(partial(_ivectors, model, stride), groups, "I-vectors")))
