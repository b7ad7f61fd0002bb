"""Who spoke when, and from which seat.

The recording is read twice, a stretch at a time. The first pass describes short windows by voice
and seat, and those are clustered. The second models each person's seat, which places the
boundaries, finds overlap, and gives each a beam from which they can be named.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from farfield.audio import Recording
from farfield.corpora.rttm import Turn
from farfield.errors import FarfieldError
from farfield.features import detect_speech
from farfield.frontend import RATE, Voice
from farfield.frontend.echo import is_loudspeaker
from farfield.frontend.field import STFT, Field
from farfield.frontend.intake import STRETCH_S, Intake, fields
from farfield.frontend.seats import THINNING, fit_seats, signatures
from farfield.frontend.stages import MOST_MICS
from farfield.geometry import MicArray
from farfield.localization import find_sources
from farfield.recognition.model import Model
from farfield.recognition.roster import Roster
from farfield.recognition.voiceprints import MIN_SPEECH_S, Voiceprint
from farfield.speakers.clustering import cluster, share_a_seat
from farfield.speakers.projection import unit_length
from farfield.types import Flags, Index, Real
from farfield.workers import Workers

MOST_SPEAKERS = 100
_FRAME_S = STFT.hop / RATE
_STEP = 50  # frames: a window reaches half a step beyond its own on each side
_LEAST_SPEECH_S = 0.3  # in a window
_REACH = 120  # frames beyond their windows that a person may be speaking
_SMOOTHING = 15  # thinned frames
_OVERLAP = 0.27  # the share of the speech from which a second person counts
_BREATH_S, _PAUSE_S = 0.6, 1.8  # a turn goes on after either; after a pause, if it was silent
_SHORTEST_S = 0.25


@dataclass(frozen=True, eq=False)
class _Windows:
    """The windows of a stretch that hold speech: their steps from its start, and their cues."""

    steps: Index
    voices: Real
    seats: Real
    spoken: Flags


@dataclass(frozen=True)
class _Run:
    person: int
    start_s: float
    end_s: float
    azimuth_deg: float | None


def diarize(
    recording: Recording,
    model: Model,
    roster: Roster,
    array: MicArray | None,
    *,
    speakers: int | None,
    false_accept_rate: float,
    workers: Workers,
) -> list[Turn]:
    if speakers is not None and not 1 <= speakers <= MOST_SPEAKERS:
        raise FarfieldError(f"a meeting has 1 to {MOST_SPEAKERS} speakers, not {speakers}")
    model.vector_backend("diarizing")
    intake, total = Intake(recording, array), round(recording.duration_s / STRETCH_S)
    numbers = intake.numbers[:: -(-len(intake.numbers) // MOST_MICS)]

    def stretches() -> Iterator[tuple[float, Field]]:
        for start_s, field, _ in fields(intake, align=True):
            rows = [row for row, number in enumerate(field.numbers) if number in numbers] or [0]
            yield recording.start / recording.rate + start_s, field.rows(rows)

    described = list(workers.map(partial(_describe, model, numbers), stretches(), "Voices", total))
    counts = [len(each.steps) for each in described]
    if not sum(counts):
        return []
    offsets = np.arange(len(described)) * round(STRETCH_S / _FRAME_S / _STEP)
    times = np.concatenate([each.steps + offset for each, offset in zip(described, offsets)])
    voices, seats = (
        np.concatenate([getattr(d, name) for d in described]) for name in ("voices", "seats")
    )
    people = cluster(voices, seats if seats.any() else None, times, speakers)
    together = share_a_seat(seats, times, people)

    labels = np.split(people, np.cumsum(counts)[:-1])
    known = [(each.steps, each.spoken, own) for each, own in zip(described, labels)]
    task = partial(_refine, model if roster.names else None, together)
    runs, voiceprints = [], dict[int, Voiceprint]()
    for found, heard in workers.map(task, zip(stretches(), known), "Turns", total):
        runs += found
        for person, new in heard.items():
            old = voiceprints.get(person)
            voiceprints[person] = old.joined(new, model.embedder) if old else new
    voiceprints = {key: each for key, each in voiceprints.items() if each.speech_s >= MIN_SPEECH_S}
    named = roster.name(list(voiceprints.values()), false_accept_rate)
    names = {key: each.speaker for key, each in zip(voiceprints, named) if each.speaker}
    return _turns(_joined(runs), names, roster.names)


def _detected(field: Field) -> Field:
    """Close microphones all hear the same speech, so two are enough to find it."""
    if field.channels > 2 and not field.scattered:
        field.speech = [detect_speech(field.samples[row]) for row in range(2)]
    return field


def _describe(model: Model, numbers: tuple[int, ...], stretch: tuple[float, Field]) -> _Windows:
    field = _detected(stretch[1])
    clearest = int(np.argmax([speech.purity for speech in field.speech]))
    signal, speech = field.samples[clearest], field.speech[clearest]
    spoken = speech.presence_at(np.arange(field.length // STFT.hop + 1) * _FRAME_S) > 0.5
    steps, windows, embeddings = [], [], []
    for step in range(-(-len(spoken) // _STEP)):
        window = slice(max(step * _STEP - _STEP // 2, 0), (step + 1) * _STEP + _STEP // 2)
        part = speech.part(window.start * _FRAME_S, window.stop * _FRAME_S)
        if part.seconds >= _LEAST_SPEECH_S and spoken[step * _STEP :][:_STEP].any():
            steps.append(step)
            windows.append(window)
            embeddings.append(
                model.embedder.embed(signal[window.start * STFT.hop : window.stop * STFT.hop], part)
            )
    voices = model.vector_backend("diarizing").projection(
        np.reshape(embeddings, (-1, model.embedder.dims))
    )
    seats = unit_length(signatures(field, numbers, windows))
    return _Windows(
        np.array(steps, int), voices.astype(np.float32), seats.astype(np.float16), spoken
    )


def _refine(
    model: Model | None,
    together: Flags,
    job: tuple[tuple[float, Field], tuple[Index, Flags, Index]],
) -> tuple[list[_Run], dict[int, Voiceprint]]:
    """The runs of speech in a stretch; and, given a model, each person's voiceprint."""
    (start_s, field), (steps, spoken, labels) = job
    people = np.unique(labels)
    if not len(people):
        return [], {}
    spoken = np.resize(np.r_[spoken, False], len(field.times_s))
    owners = np.full(len(spoken) // _STEP + 1, -1)
    owners[steps] = labels
    active = (owners.repeat(_STEP)[: len(spoken)] == people[:, None]) & spoken
    signals, masks = [field.samples[0]] * len(people), None
    if field.channels > 1:
        possible = maximum_filter1d(active, 2 * _REACH + 1, axis=1)
        space = fit_seats(_detected(field), active, possible)
        masks = space.masks[:, :-1] * field.speech_mask[:, None, ::THINNING] ** 2
        active = _speaking(masks.sum(axis=0), active, together[np.ix_(people, people)]) & spoken
        if model:
            signals = [space.beam(field, row, None).samples[0] for row in range(len(people))]

    runs, voiceprints = [], {}
    for row, person in enumerate(people.tolist()):
        for first, last in _spans(active[row]):
            azimuth = None
            if field.placed and masks is not None:
                weights = masks[:, row, -(-first // THINNING) : -(-last // THINNING)]
                frames = slice(first + first % THINNING, last, THINNING)
                found = next(find_sources(field.phases[..., frames], weights, RATE, field.mics))
                if is_loudspeaker(found, field):
                    continue
                azimuth = found.azimuth_deg
            runs.append(
                _Run(
                    person,
                    start_s + first * _FRAME_S,
                    start_s + min(last * _FRAME_S, field.length / RATE),
                    azimuth,
                )
            )
        alone = (active[row] & (active.sum(axis=0) == 1)).repeat(STFT.hop)[: field.length]
        if model and (speech := detect_speech(signals[row][alone])).seconds >= _LEAST_SPEECH_S:
            voiceprints[person] = Voiceprint.of(
                Voice(signals[row][alone], speech, None), model.embedder
            )
    return runs, voiceprints


def _speaking(amounts: Real, by_voice: Flags, together: Flags) -> Flags:
    """(people, frames) from each class's amount of speech. In one seat, the voice decides."""
    amounts = uniform_filter1d(amounts, _SMOOTHING, axis=1).repeat(THINNING, axis=1)
    amounts = amounts[:, : by_voice.shape[1]]
    shares = (together | np.eye(len(together), dtype=bool)) @ amounts / (amounts.sum(axis=0) + 1e-9)
    active = (shares > _OVERLAP) | ((shares == shares.max(axis=0)) & (shares > 0))
    claims = uniform_filter1d(by_voice.astype(float), _REACH, axis=1) + by_voice + 1e-6 * amounts
    for row, sharers in enumerate(together):
        active[row] &= claims[row] >= claims[sharers].max(axis=0, initial=0)
    return active


def _spans(active: Flags) -> list[tuple[int, int]]:
    """The first and the after-last frame of each run, with short pauses bridged."""
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
    spans: list[tuple[int, int]] = []
    for first, last in edges[np.diff(edges)[:, 0] * _FRAME_S >= _SHORTEST_S / 2].tolist():
        near = spans and (first - spans[-1][1]) * _FRAME_S <= _BREATH_S
        spans.append((spans.pop()[0] if near else first, last))
    return spans


def _joined(runs: list[_Run]) -> list[_Run]:
    """Turns, in order. Each has the direction of its longest run."""
    turns: list[list[_Run]] = []
    latest: dict[int, list[_Run]] = {}
    for run in sorted(runs, key=lambda run: run.start_s):
        own = latest.get(run.person)
        pause_s = _PAUSE_S if turns and turns[-1] is own else _BREATH_S
        if own and run.start_s - own[-1].end_s <= pause_s:
            own.append(run)
        elif run.end_s - run.start_s >= _SHORTEST_S:
            turns.append([run])
            latest[run.person] = turns[-1]
    longest = (max(turn, key=lambda run: run.end_s - run.start_s) for turn in turns)
    return [replace(run, start_s=t[0].start_s, end_s=t[-1].end_s) for run, t in zip(longest, turns)]


def _turns(runs: list[_Run], names: dict[int, str], taken: list[str]) -> list[Turn]:
    """Strangers are numbered as they first speak."""
    free = (
        name for n in range(1, len(runs) + len(taken) + 1) if (name := f"speaker-{n}") not in taken
    )
    spans = np.array([(run.start_s, run.end_s) for run in runs]).reshape(-1, 2)
    reached = np.maximum.accumulate(np.r_[0, spans[:, 1]])[:-1]
    overlaps = (spans[:, 0] < reached - 1e-6) | (
        spans[:, 1] - 1e-6 > np.r_[spans[1:, 0], np.inf][: len(runs)]
    )
    labels = {
        person: names.get(person) or next(free) for person in dict.fromkeys(r.person for r in runs)
    }
    return [
        Turn(
            round(run.start_s, 3),
            round(run.end_s, 3),
            labels[run.person],
            run.azimuth_deg,
            bool(overlap),
        )
        for run, overlap in zip(runs, overlaps)
    ]
