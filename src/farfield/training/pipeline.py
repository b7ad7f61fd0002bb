"""From a corpus to an i-vector model."""

from dataclasses import asdict

from farfield.corpora import Corpus, load_corpus
from farfield.corpora.corpus import check_readable
from farfield.files import check_output_folder
from farfield.recognition import Model
from farfield.recognition.embedders import IvectorEmbedder
from farfield.speakers import Backend, ImpostorTail, Projection, SpeakerStatistics, fit_plda
from farfield.training import passes
from farfield.training.calibrating import Examples, HeldOutTrials, with_cohort
from farfield.training.checkpoints import Checkpoint, checkpoints
from farfield.training.examples import split_corpus
from farfield.training.settings import PRESETS, TrainingSettings
from farfield.types import PathLike
from farfield.workers import Workers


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
        views = list(dict.fromkeys(settings.extractor_sees + settings.plda_sees))
        features = passes.features_of(shards, views, settings.features, root, workers, "Features")
        held = passes.features_of(
            held_shards, settings.calibration_sees, settings.features, root, workers, "Held out"
        )
        for_extractor = [place for view in settings.extractor_sees for place in features[view]]
        for_plda = [place for view in settings.plda_sees for place in features[view]]
        for_calibration = [place for places in held.values() for place in places]

        ubm, stored = passes.train_ubm(for_extractor, settings, workers)
        everything = for_extractor + for_plda + for_calibration
        statistics = passes.statistics_of(everything, ubm, stored, workers)
        extractor = passes.train_extractor(
            [statistics[place] for place in for_extractor], ubm, settings, workers
        )

        def examples(places: list[Checkpoint]) -> Examples:
            vectors = passes.ivectors_of([statistics[place] for place in places], extractor, workers)
            return Examples(vectors, passes.labels_of(places))

        backend = fit_backend(examples(for_plda), settings)
        backend, notes = HeldOutTrials(examples(for_calibration)).calibrated(backend)
        embedder = IvectorEmbedder(settings.features, ubm, extractor)
        model = Model(embedder, backend, notes=notes | {"training": asdict(settings)})
        model.save(output)
    return Model.load(output)


def fit_backend(examples: Examples, settings: TrainingSettings) -> Backend:
    """LDA, PLDA and a cohort, not yet calibrated."""
    speakers = examples.column("speaker")
    projection = Projection.lda(
        examples.vectors, speakers, settings.lda_dims, shrinkage=settings.shrinkage
    )
    statistics = SpeakerStatistics.gather(projection(examples.vectors), speakers)
    plda = fit_plda(statistics, rank=settings.speaker_rank, channel_rank=settings.channel_rank)
    return with_cohort(Backend(projection, ImpostorTail(0, 1), plda), examples)
