"""What the experiments share: sizes, the test speech, a cache, the report and the claims.

A *figure* is an array: the measured value, then its value in each resample of the speakers. Sums
and ratios of figures are figures again, so every gain gets its interval from paired resamples.
"""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np

import farfield
from farfield.corpora import load_corpus
from farfield.reports import Report

RATE = 16_000
RESAMPLES = 1000


@dataclass(frozen=True)
class Sizes:
    components: int = 256
    ivector_dims: int = 300
    session_s: float = 24
    enrolment_s: float = 15
    test_s: float = 6
    tests: int = 8
    speakers: int = 100
    steered: int = 8
    jin_speakers: int = 24
    jin_components: int = 128
    jin_enrolment_s: float = 120
    jin_tests_s: tuple = (20, 3)
    jin_tested_s: float = 60


FULL = Sizes()
QUICK = Sizes(8, 10, 4, 3, 2, 2, 4, 1, 3, 4, 4, (2, 1), 2)


class Study:
    def __init__(self, args, sizes, workers):
        self.args, self.sizes, self.workers = args, sizes, workers
        self.report, self.claims = Report(""), []
        self.folder = args.output / "cache"
        self.train, self.test = load_corpus(args.train), load_corpus(args.test)
        self._memory = joblib.Memory(self.folder, verbose=0)

    def map(self, function, jobs, label):
        """`function(*job)` for each job, on all cores. Results are kept under a hash of the job."""
        kept = self._memory.cache(function)
        return list(self.workers.map(lambda job: kept(*job), jobs, label))

    @cached_property
    def genders(self):
        if self.args.genders is None:
            return {}
        lines = self.args.genders.read_text("utf-8-sig").splitlines()
        rows = list(csv.DictReader(lines, dialect=csv.Sniffer().sniff(lines[0], "\t,; ")))
        if not rows or not {"speaker", "gender"} <= rows[0].keys():
            raise farfield.FarfieldError(
                f"{self.args.genders} needs the columns speaker and gender"
            )
        return {row["speaker"]: row["gender"][:1].lower() for row in rows}

    @cached_property
    def sessions(self):
        """{speaker: [each session's speech]}, up to three minutes a session."""
        grouped = defaultdict(lambda: defaultdict(list))
        for speaker, utterance in zip(self.test.speakers, self.test.utterances):
            grouped[speaker][utterance.session].append(utterance)
        chosen = list(grouped)[: self.sizes.speakers]
        jobs = [(list(grouped[speaker].values())[:4],) for speaker in chosen]
        return dict(zip(chosen, self.map(_read, jobs, "Test speech")))

    def claim(self, source, claim, paper, ours, margin=None):
        """`ours` is a figure in percent, or text. The claim holds where `margin` is above zero."""
        margin = ours if margin is None else margin
        low, high = interval(margin) if np.ndim(margin) else (margin, margin)
        held = "yes" if low > 0 else "no" if high <= 0 else "open"
        self.claims.append(
            [source, claim, paper, ours if isinstance(ours, str) else shown(ours), held]
        )


def _read(sessions):
    def speech(utterances):
        pieces = []
        for utterance in utterances:
            if sum(map(len, pieces)) < 180 * RATE:
                pieces.append(utterance.recording().part(end_s=180).read(RATE)[0])
        return np.concatenate(pieces)

    return [speech(utterances) for utterances in sessions]


def interval(figure):
    return (
        np.nanquantile(figure[1:], [0.025, 0.975])
        if np.isfinite(figure[1:]).any()
        else (np.nan,) * 2
    )


def shown(figure):
    return "{:.1f} ({:.1f} to {:.1f})".format(figure[0], *interval(figure))


def mean_figure(values):
    """The figure of a mean over (speakers or recordings,) values."""
    draws = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, len(values)))
    return np.r_[np.mean(values), np.asarray(values)[draws].mean(axis=1)]
