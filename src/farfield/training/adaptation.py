"""Fitting a model's back end to a user's own speech. The embedder stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farfield.corpora import Corpus, load_corpus
from farfield.corpora.corpus import check_readable
from farfield.errors import FarfieldError
from farfield.files import check_output_folder
from farfield.recognition import Model, embed
from farfield.recognition.embedders import Embedder
from farfield.speakers import Backend, Plda, Projection, SpeakerStatistics, fit_plda
from farfield.speakers.projection import matrix_power, unit_length
from farfield.training.calibrating import Examples, HeldOutTrials, with_cleanness, with_cohort
from farfield.training.examples import Label, Shard, split_corpus
from farfield.training.settings import Sampling
from farfield.training.views import View
from farfield.types import PathLike, Real
from farfield.workers import Workers

VIEWS = ("clean", "rooms", "noise")
MIN_UNLABELLED = 20
_SHARES = (0, 0.25, 0.5, 0.75)
_AS_GOOD = 1.05  # held-out errors this close differ by chance, so the smaller change wins


def adapt(
    data: PathLike | Corpus,
    output: PathLike,
    *,
    model: PathLike | Model | None = None,
    views: Sequence[str] = VIEWS,
    labels: bool = True,
    seed: int = 0,
    workers: Workers | None = None,
) -> Model:
    """Store `model` with a back end fitted to `data` in the new folder `output`.

    Args:
        views: How labelled speech is heard, as in training.
        labels: Whether to use the speaker labels, if the corpus has any.
    """
    check_output_folder(output)
    corpus, base, workers = load_corpus(data), Model.load(model), workers or Workers()
    backend = base.vector_backend("adapting")
    if labels and any(utterance.speaker for utterance in corpus.utterances):
        backend, notes = _with_labels(base.embedder, backend, corpus, views, seed, workers)
    else:
        vectors = embed(corpus, model=base, workers=workers).vectors
        backend, notes = _aligned(backend, vectors[vectors.any(axis=1)]), {}
    Model(base.embedder, backend, notes=notes).save(output)
    return Model.load(output)


def _embed_shard(
    embedder: Embedder, views: Sequence[str], shard: Shard
) -> list[tuple[Label, Real]]:
    shard = replace(shard)  # a copy, so that its audio is freed when this returns
    examples = (example for view in views for example in shard.examples(view))
    return [(label, embedder.embed(voice.signal, voice.speech)) for label, voice in examples]


def _with_labels(
    embedder: Embedder,
    backend: Backend,
    corpus: Corpus,
    views: Sequence[str],
    seed: int,
    workers: Workers,
) -> tuple[Backend, dict[str, Any]]:
    """Blend the model's PLDA with the data's own, in the share that held-out speakers prefer."""
    for view in views:
        View.parse(view)
    sampling = Sampling(chunk_s=(3, 9), session_s=(12, 24), speeds=(1,), seed=seed)
    shards, held_shards = split_corpus(corpus, sampling, held_out=0.15)
    check_readable(corpus.utterances)

    def examples(shards: list[Shard], label: str) -> Examples:
        task = partial(_embed_shard, embedder, views)
        made = [example for done in workers.map(task, shards, label) for example in done]
        if not made:
            raise FarfieldError(f"{corpus.name} holds too little speech")
        return Examples(np.array([vector for _, vector in made]), [label for label, _ in made])

    own, trials = examples(shards, "Embedding"), HeldOutTrials(examples(held_shards, "Held out"))
    backend = with_cleanness(backend, own)
    if backend.plda is None:
        backend = replace(backend, projection=_recentred(backend.projection, own.vectors))
    statistics = SpeakerStatistics.gather(backend.projection(own.vectors), own.column("speaker"))
    fitted = fit_plda(statistics)
    prior = backend.plda or _spherical(fitted)
    candidates = {share: replace(backend, plda=prior.blended(fitted, share)) for share in _SHARES}
    if backend.cohort is None or len(statistics.counts) >= 100:
        candidates = {share: with_cohort(each, own) for share, each in candidates.items()}
    errors = {share: sum(trials.eer(each).values()) for share, each in candidates.items()}
    share = min(share for share in errors if errors[share] <= _AS_GOOD * min(errors.values()))
    backend, notes = trials.calibrated(candidates[share])
    return backend, notes | {"adapted_share": share, "views": list(views)}


def _recentred(projection: Projection, vectors: Real) -> Projection:
    return Projection(unit_length(vectors).mean(axis=0, dtype=float), projection.axes)


def _spherical(plda: Plda) -> Plda:
    """The PLDA that treats all directions alike, and so ranks trials as the cosine does."""
    identity = np.eye(len(plda.mean)) / len(plda.mean)
    return Plda(plda.mean, np.trace(plda.between) * identity, np.trace(plda.within) * identity)


def _aligned(backend: Backend, vectors: Real) -> Backend:
    """Move the data's mean and covariance towards what the back end expects (CORAL).

    Few recordings may be few people, whose own traits must not be removed: so the data counts
    for little until it has many times more recordings than dimensions.
    """
    if len(vectors) < MIN_UNLABELLED:
        raise FarfieldError(
            f"adapting without labels needs {MIN_UNLABELLED} recordings with speech, "
            f"not {len(vectors)}"
        )
    old, dims = backend.projection, backend.projection.axes.shape[1]
    trust = len(vectors) / (len(vectors) + 2 * dims)
    mean = (1 - trust) * old.mean + trust * _recentred(old, vectors).mean
    expected = backend.plda.between + backend.plda.within if backend.plda else np.eye(dims) / dims
    found = np.cov(Projection(mean, old.axes)(vectors).T)
    found = (1 - trust / 2) * expected + trust / 2 * found
    alignment = matrix_power(found, -0.5) @ matrix_power(expected, 0.5)
    return replace(backend, projection=Projection(mean, old.axes @ alignment))
