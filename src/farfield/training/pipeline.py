"""From a corpus to an i-vector or a GMM-UBM model."""

from dataclasses import asdict

import numpy as np

from farfield.corpora import Corpus, load_corpus
from farfield.corpora.corpus import check_readable
from farfield.files import check_output_folder
from farfield.recognition import Model
from farfield.recognition.embedders import FrameEmbedder, IvectorEmbedder, IvectorSystem
from farfield.speakers import (
    Backend,
    ImpostorTail,
    MixtureBackend,
    Projection,
    SpeakerStatistics,
    fit_plda,
)
from farfield.training import passes
from farfield.training.calibrating import Examples, HeldOutTrials, with_cleanness, with_cohort
from farfield.training.checkpoints import Checkpoint, checkpoints
from farfield.training.examples import split_corpus
from farfield.training.extraction import extract, frames_of, labels_of, stride_for, traits_of
from farfield.training.settings import PRESETS, TrainingSettings
from farfield.types import PathLike, Real
from farfield.workers import Workers

_MIXTURE_TESTS = 800  # each of their trials scores every frame
_TRAITS_LENGTH = 0.8  # beside i-vectors of length 1


def train(
    data: PathLike | Corpus,
    output: PathLike,
    settings: TrainingSettings = PRESETS["default"],
    *,
    workers: Workers | None = None,
    cache: PathLike | None = None,
) -> Model:
    """Train a model and store it in the new folder `output`.

    Run again after a kill, it goes on from its checkpoints to the same result.

    Args:
        cache: A folder for checkpoints that is kept, so that later runs with other settings
            reuse what they share. By default `OUTPUT.partial`, which goes when the model is done.
    """
    check_output_folder(output)
    corpus, workers = load_corpus(data), workers or Workers()
    shards, held_shards = split_corpus(corpus, settings.sampling, settings.held_out)
    check_readable(corpus.utterances)
    with checkpoints(cache or f"{str(output).rstrip('/')}.partial", keep=bool(cache)) as root:
        plda_sees = settings.plda_sees if settings.ivector_dims else ()
        views = list(dict.fromkeys(settings.extractor_sees + plda_sees))
        seen = extract(shards, views, settings.features, root, workers, "Features")
        held = extract(
            held_shards, settings.calibration_sees, settings.features, root, workers, "Held out"
        )
        for_extractor = [place for view in settings.extractor_sees for place in seen[view]]
        for_plda = [place for view in plda_sees for place in seen[view]]
        for_calibration = [place for places in held.values() for place in places]

        if settings.ivector_dims:
            embedder, (examples, unseen) = _train_embedder(
                for_extractor, [for_plda, for_calibration], settings, workers
            )
            model = Model(embedder, fit_backend(examples, settings))
            trials = HeldOutTrials(unseen)
        else:
            model, trials = _train_gmm_ubm(for_extractor, for_calibration, settings, workers)
        backend, notes = trials.calibrated(model.backend)
        Model(model.embedder, backend, notes=notes | {"training": asdict(settings)}).save(output)
    return Model.load(output)


def _train_gmm_ubm(
    taught: list[Checkpoint], held: list[Checkpoint], settings: TrainingSettings, workers: Workers
) -> tuple[Model, HeldOutTrials]:
    features, labels = settings.features[0], labels_of(held)
    ubm, _ = passes.train_ubm([frames_of(place, features) for place in taught], settings, workers)
    stored = (frames_of(place, features).load("frames", "lengths").values() for place in held)
    each = (
        part for frames, lengths in stored for part in np.split(frames, np.cumsum(lengths))[:-1]
    )
    recordings = np.fromiter(
        (np.pad(part.astype(np.float32), [(0, 0), (1, 0)]) for part in each), object
    )
    trials = HeldOutTrials(Examples(recordings, labels), most=_MIXTURE_TESTS)
    return Model(FrameEmbedder(features), MixtureBackend(ubm)), trials


def _train_embedder(
    taught: list[Checkpoint],
    groups: list[list[Checkpoint]],
    settings: TrainingSettings,
    workers: Workers,
) -> tuple[IvectorEmbedder, list[Examples]]:
    """Train on some stored examples, and embed each group of others."""
    systems, strides = [], [stride_for(places) for places in groups]
    ivectors: list[list[Real]] = [[] for _ in groups]
    for features in settings.features:
        frames = [[frames_of(place, features) for place in places] for places in (taught, *groups)]
        ubm, stored = passes.train_ubm(frames[0], settings, workers)
        statistics = [passes.statistics_of(places, ubm, stored, workers) for places in frames]
        extractor = passes.train_extractor(statistics[0], ubm, settings, workers)
        systems.append(IvectorSystem(features, ubm, extractor))
        for made, places, stride in zip(ivectors, statistics[1:], strides):
            made.append(passes.ivectors_of(places, stride, extractor, workers))
    scaling = None
    if settings.traits:
        traits = traits_of(taught, stride_for(taught))
        weight = _TRAITS_LENGTH / traits.shape[1] ** 0.5
        scaling = np.array([traits.mean(axis=0), weight / (traits.std(axis=0) + 1e-3)])
    embedder = IvectorEmbedder(tuple(systems), scaling)
    return embedder, [
        Examples(embedder.join(made, traits_of(places, stride)), labels_of(places, stride))
        for made, places, stride in zip(ivectors, groups, strides)
    ]


def fit_backend(examples: Examples, settings: TrainingSettings) -> Backend:
    """LDA, PLDA and a cohort, not yet calibrated."""
    speakers = examples.column("speaker")
    projection = Projection.lda(
        examples.vectors, speakers, settings.lda_dims, shrinkage=settings.shrinkage
    )
    statistics = SpeakerStatistics.gather(projection(examples.vectors), speakers)
    plda = fit_plda(statistics, rank=settings.speaker_rank, channel_rank=settings.channel_rank)
    backend = Backend(projection, ImpostorTail(0, 1), plda)
    return with_cleanness(with_cohort(backend, examples), examples)
