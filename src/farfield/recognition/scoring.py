"""Embedding a corpus, and scoring a trial list."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farfield.corpora import Corpus, Embeddings, Trials, holds_embeddings, load_corpus, read_trials
from farfield.corpora.corpus import look_up
from farfield.errors import FarfieldError, listed
from farfield.frontend import FrontEnd
from farfield.geometry import ArrayLike, load_array
from farfield.recognition.model import Model
from farfield.recognition.roster import enrolment_side, price_of_tries, talker_side
from farfield.recognition.voiceprints import Heard, Voiceprint, hear_all, main_talker
from farfield.speakers import AnyBackend, Backend
from farfield.types import PathLike, Real
from farfield.workers import Workers

log = logging.getLogger("farfield")

Data = PathLike | Corpus | Embeddings
NO_SPEECH_LLR, NO_SPEECH_COSINE = -20.0, -1.0
ASSUMED_SPEECH_S = 10.0  # behind an embedding from a file that does not say


@dataclass(frozen=True)
class _Listener:
    model: Model
    front_end: FrontEnd
    array: ArrayLike | None
    workers: Workers

    def hear(self, data: Corpus | Embeddings, rows: Sequence[int], label: str) -> list[Heard]:
        embedder = self.model.embedder
        if isinstance(data, Corpus):
            array = None if self.array is None else load_array(self.array)
            utterances = [data.utterances[row] for row in rows]
            return hear_all(utterances, embedder, self.front_end, array, self.workers, label)
        if data.vectors.shape[1] != embedder.dims or data.fingerprint not in (
            "",
            embedder.fingerprint,
        ):
            raise FarfieldError(
                f"these embeddings, of {data.vectors.shape[1]} values, were made by another model "
                f"than {self.model.source}: give theirs with --model"
            )
        seconds = (
            np.full(len(data.ids), ASSUMED_SPEECH_S) if data.speech_s is None else data.speech_s
        )
        voiceprints = ((row, Voiceprint(data.vectors[row], seconds[row])) for row in rows)
        return [
            Heard(data.ids[row], [each] if each.embedding.any() else [], each.speech_s)
            for row, each in voiceprints
        ]


def embed(
    data: PathLike | Corpus,
    *,
    model: PathLike | Model | None = None,
    front_end: str | FrontEnd = "auto",
    array: ArrayLike | None = None,
    workers: Workers | None = None,
) -> Embeddings:
    """One embedding an utterance: that of its most prominent talker."""
    corpus, loaded = load_corpus(data), Model.load(model)
    loaded.vector_backend("embedding")
    listener = _Listener(loaded, FrontEnd.parse(front_end), array, workers or Workers())
    heard = listener.hear(corpus, range(len(corpus.utterances)), "Embedding")
    if silent := [name for name, each in zip(corpus.ids, heard) if not each.talkers]:
        log.warning(f"too little speech, so the embedding is zeros: {listed(silent)}")
    voiceprints = [main_talker(each, loaded.embedder) for each in heard]
    return Embeddings(
        corpus.ids,
        np.array([each.embedding for each in voiceprints], np.float32),
        corpus.speakers,
        np.array([each.speech_s for each in voiceprints]),
        loaded.embedder.fingerprint,
    )


def load_data(data: Data, *, allow_pipes: bool = False) -> Corpus | Embeddings:
    if isinstance(data, Corpus | Embeddings):
        return data
    if holds_embeddings(data):
        return Embeddings.load(data)
    return load_corpus(data, allow_pipes=allow_pipes)


def score(
    trials: PathLike | Trials,
    *,
    enroll: Data,
    test: Data,
    model: PathLike | Model | None = None,
    front_end: str | FrontEnd = "auto",
    array: ArrayLike | None = None,
    workers: Workers | None = None,
) -> Real:
    """(trials,) scores, each that of the test's best talker. An enrolment may name a speaker."""
    trials = trials if isinstance(trials, Trials) else read_trials(trials)
    known, unknown = load_data(enroll), load_data(test)
    groups = look_up(trials.enrolments, known.ids, known.speakers)
    singles = look_up(trials.tests, unknown.ids)
    missing = [
        f"{len(absent)} {kind} ({listed(absent)})"
        for kind, names, found in [
            ("enrolments", trials.enrolments, groups),
            ("tests", trials.tests, singles),
        ]
        if (absent := [name for name, rows in zip(names, found) if not rows])
    ]
    if missing:
        unlabelled = (
            isinstance(known, Embeddings) and known.speakers == known.ids and not all(groups)
        )
        hint = "; for an .ark or .scp, speakers come from a utt2spk beside it" * unlabelled
        raise FarfieldError(
            f"the trials name recordings that are missing: {' and '.join(missing)}{hint}"
        )

    listener = _Listener(Model.load(model), FrontEnd.parse(front_end), array, workers or Workers())
    test_rows = [rows[0] for rows in singles]
    shared = set(test_rows) if enroll == test else set()
    rows = sorted({row for group in groups for row in group} | shared)
    enrolled = dict(zip(rows, listener.hear(known, rows, "Enrolments")))
    tests = (
        [enrolled[r] for r in test_rows] if shared else listener.hear(unknown, test_rows, "Tests")
    )
    people = [[t for row in group for t in enrolled[row].talkers[:1]] for group in groups]
    if silent := [name for name, person in zip(trials.enrolments, people) if not person]:
        log.warning(f"too little speech to enrol, so every score is low: {listed(silent)}")
    return score_heard(listener.model.backend, trials, people, tests)


def score_heard(
    backend: AnyBackend,
    trials: Trials,
    people: Sequence[Sequence[Voiceprint]],
    tests: Sequence[Heard],
) -> Real:
    """Scores for trials whose enrolments and tests have been heard, in the order of their names."""
    cosines = isinstance(backend, Backend) and not backend.calibration
    lowest = NO_SPEECH_COSINE if cosines else NO_SPEECH_LLR
    scores = np.full(len(trials), -np.inf, np.float32)
    usable = np.array([bool(person) for person in people])
    tries = np.array([len(test.talkers) for test in tests], np.int32)
    if usable.any() and tries.any():
        left = enrolment_side(backend, [person for person in people if person])
        right = talker_side(backend, [talker for test in tests for talker in test.talkers])
        place, first = (
            np.cumsum(usable, dtype=np.int32) - 1,
            np.cumsum(tries, dtype=np.int32) - tries,
        )
        for attempt in range(tries.max()):
            chosen = usable[trials.rows] & (tries > attempt)[trials.columns]
            rows, columns = place[trials.rows[chosen]], first[trials.columns[chosen]] + attempt
            scores[chosen] = np.maximum(
                scores[chosen], backend.score_pairs(left, right, rows, columns)
            )
        scores -= price_of_tries(backend, np.maximum(tries, 1)).astype(np.float32)[trials.columns]
    return np.nan_to_num(scores, copy=False, neginf=lowest)
