"""The one pass over the audio: every view's examples become features on disk."""

from collections.abc import Sequence
from dataclasses import astuple, fields, replace
from functools import partial
from pathlib import Path

import numpy as np

from farfield.features import FeatureSettings
from farfield.features.traits import TRAITS, voice_traits
from farfield.training.checkpoints import Checkpoint
from farfield.training.examples import Label, Shard
from farfield.types import Real
from farfield.workers import Workers

_LABELS = [field.name for field in fields(Label)]
_MOST_IN_MEMORY = 250_000


def extract(
    shards: Sequence[Shard],
    views: Sequence[str],
    features: Sequence[FeatureSettings],
    root: Checkpoint,
    workers: Workers,
    label: str,
) -> dict[str, list[Checkpoint]]:
    """For each view, where each shard's labels and traits are. `frames_of` finds its features."""
    jobs = []
    for shard in shards:
        paths = [
            Path(path) for one in shard.utterances for path in one.locations if path[-1] != "|"
        ]
        stamps = [path.stat().st_mtime_ns for path in paths if path.exists()]
        jobs.append((shard, {view: root.then("labels", shard, stamps, view) for view in views}))
    waiting = [job for job in jobs if not all(_is_done(p, features) for p in job[1].values())]
    for _ in workers.map(partial(_store, features), waiting, label):
        pass
    return {view: [places[view] for _, places in jobs] for view in views}


def frames_of(place: Checkpoint, features: FeatureSettings) -> Checkpoint:
    return place.then("features", features)


def stride_for(places: Sequence[Checkpoint]) -> int:
    """Every so many examples of each shard fit in memory, and still span all the speakers."""
    total = sum(len(place.load("speech_s")["speech_s"]) for place in places)
    return total // _MOST_IN_MEMORY + 1


def labels_of(places: Sequence[Checkpoint], stride: int = 1) -> list[Label]:
    tables = ([c[::stride].tolist() for c in place.load(*_LABELS).values()] for place in places)
    return [Label(*row) for table in tables for row in zip(*table)]


def traits_of(places: Sequence[Checkpoint], stride: int) -> Real:
    return np.concatenate([place.load("traits")["traits"][::stride].copy() for place in places])


def _is_done(place: Checkpoint, features: Sequence[FeatureSettings]) -> bool:
    return place.done and all(frames_of(place, each).done for each in features)


def _store(features: Sequence[FeatureSettings], job: tuple[Shard, dict[str, Checkpoint]]) -> None:
    shard = replace(job[0])  # a copy, so that its audio is freed when this returns
    for view, place in job[1].items():
        if _is_done(place, features):
            continue
        labels, traits = [], []
        frames: dict[FeatureSettings, list[Real]] = {each: [] for each in features}
        for label, voice in shard.examples(view):
            labels.append(astuple(label))
            traits.append(voice_traits(voice.signal, voice.speech))
            for settings, made in frames.items():
                made.append(settings.extract(voice.signal, voice.speech))
        for settings, made in frames.items():
            frames_of(place, settings).save(
                frames=np.concatenate([np.zeros((0, settings.dims)), *made], dtype=np.float16),
                lengths=np.array([len(each) for each in made], int),
            )
        columns = {name: [row[index] for row in labels] for index, name in enumerate(_LABELS)}
        place.save(traits=np.array(traits, np.float32).reshape(-1, TRAITS), **columns)
