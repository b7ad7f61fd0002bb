"""Turning a corpus into one that an array heard in rooms, with a manifest of the truth."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from farfield.audio import Recording, write_audio
from farfield.corpora import Corpus, Utterance, load_corpus
from farfield.corpora.corpus import check_readable
from farfield.errors import FarfieldError
from farfield.files import check_output_folder, replacing
from farfield.geometry import PRESETS, ArrayLike, MicArray, load_array
from farfield.rooms import diffuse_noise, excerpt, make_scene, mix, play, random_noise
from farfield.types import PathLike, Real
from farfield.workers import Workers, batched

Ratio = tuple[float, float] | None


@dataclass(frozen=True)
class Simulation:
    """Ratios are the talker's level over the other sound's, in dB, drawn between two values.

    Attributes:
        room: `random`, or the thesis's `room` or `hall`.
        array: By default the thesis's wall array.
        responses: A folder of measured impulse responses, one file a source, in place of rooms.
        noises: A folder of recordings for the point noise. By default noises are made up.
    """

    room: str = "random"
    array: ArrayLike | None = None
    rt60_s: float | None = None
    pattern: str | None = None
    responses: PathLike | None = None
    rival_db: Ratio = None
    noise_db: Ratio = None
    diffuse_db: Ratio = None
    noises: PathLike | None = None
    rate: int = 16_000
    seed: int = 0


@dataclass(frozen=True, eq=False)
class _Job:
    simulation: Simulation
    array: MicArray | None
    responses: Sequence[Utterance]
    noises: Sequence[Utterance]
    folder: Path


def simulate(
    data: PathLike | Corpus,
    output: PathLike,
    simulation: Simulation = Simulation(),
    *,
    workers: Workers | None = None,
) -> list[dict[str, Any]]:
    """Write audio, `array.txt` and the manifest, which is also returned, into a new folder."""
    check_output_folder(output)
    corpus = load_corpus(data)
    array = None if simulation.array is None else load_array(simulation.array)
    responses = load_corpus(simulation.responses).utterances if simulation.responses else ()
    noises = load_corpus(simulation.noises).utterances if simulation.noises else ()
    if not responses:
        array = array or PRESETS["wall"]
    elif simulation.diffuse_db and array is None:
        raise FarfieldError("diffuse noise needs the microphones' positions: give --array")
    if noises and not simulation.noise_db:
        raise FarfieldError("a folder of noises needs their level too: give --noise")
    if simulation.rival_db and len(set(corpus.speakers)) < 2:
        raise FarfieldError(f"a second talker needs a second speaker in {corpus.name}")
    check_readable([*corpus.utterances, *responses, *noises])

    rng, speakers = np.random.default_rng(simulation.seed), corpus.speakers

    def rival(speaker: str) -> Utterance | None:
        while simulation.rival_db:
            if speakers[row := int(rng.integers(len(speakers)))] != speaker:
                return corpus.utterances[row]
        return None

    pairs = [(utterance, rival(speaker)) for utterance, speaker in zip(corpus.utterances, speakers)]
    with replacing(output) as folder:
        folder.mkdir()
        task = partial(_render_batch, _Job(simulation, array, responses, noises, folder))
        done = (workers or Workers()).map(task, batched(pairs, 8), "Simulating")
        manifest = [entry for entries in done for entry in entries]
        text = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in manifest)
        (folder / "manifest.jsonl").write_text(text, encoding="utf-8")
        if array is not None:
            np.savetxt(folder / "array.txt", array.positions, fmt="%.5f")
    return manifest


def _render_batch(
    job: _Job, pairs: Sequence[tuple[Utterance, Utterance | None]]
) -> list[dict[str, Any]]:
    return [_render(job, *pair) for pair in pairs]


def _render(job: _Job, utterance: Utterance, rival: Utterance | None) -> dict[str, Any]:
    simulation, rate = job.simulation, job.simulation.rate
    rng = np.random.default_rng([simulation.seed, zlib.crc32(utterance.id.encode())])
    speech = utterance.recording().read(rate)[0]
    if not len(speech):
        raise FarfieldError(f"{utterance.id} has no samples")

    def part_of(other: Utterance) -> Real:
        return excerpt(other.recording().read(rate)[0], len(speech), rng)

    sounds: list[tuple[Real, dict[str, Any]]] = [(speech, {"kind": "talker"})]
    if rival and simulation.rival_db:
        truth = {"kind": "rival", "speaker": rival.speaker or rival.id}
        sounds.append((part_of(rival), truth | {"ratio_db": rng.uniform(*simulation.rival_db)}))
    if simulation.noise_db:
        recorded = job.noises and job.noises[int(rng.integers(len(job.noises)))]
        noise = part_of(recorded) if recorded else random_noise(len(speech), rate, rng)
        sounds.append((noise, {"kind": "noise", "ratio_db": rng.uniform(*simulation.noise_db)}))
    sources = [truth for _, truth in sounds]
    responses, room = (_measured if job.responses else _simulated)(job, sources, rng)

    talker, *others = (play(sound, response) for (sound, _), response in zip(sounds, responses))
    added = [(sound, truth["ratio_db"]) for sound, truth in zip(others, sources[1:])]
    if simulation.diffuse_db and job.array:
        room["diffuse_db"] = rng.uniform(*simulation.diffuse_db)
        added.append(
            (diffuse_noise(job.array.positions, len(speech), rate, rng), room["diffuse_db"])
        )
    heard = mix(talker, added)

    file = _file_name(utterance) + (".flac" if len(heard) <= 8 else ".wav")
    write_audio(job.folder / file, heard * (0.5 / max(abs(heard).max(), 1e-20)), rate)
    return {
        "id": utterance.id,
        "file": file,
        "speaker": utterance.speaker,
        **room,
        "sources": sources,
    }


def _file_name(utterance: Utterance) -> str:
    """In the speaker's folder, so that the output is a labelled corpus again."""
    name = utterance.id
    if utterance.speaker and not name.startswith(f"{utterance.speaker}/"):
        name = f"{utterance.speaker}/{name}"
    if PurePosixPath(name).is_absolute() or ".." in name.replace("\\", "/").split("/"):
        raise FarfieldError(f"'{name}' cannot be a file name inside the output folder")
    return name


def _simulated(
    job: _Job, sources: list[dict[str, Any]], rng: np.random.Generator
) -> tuple[Sequence[Real], dict[str, Any]]:
    wanted = job.simulation
    scene = make_scene(
        wanted.room,
        job.array,
        rng,
        sources=len(sources),
        rt60_s=wanted.rt60_s,
        pattern=wanted.pattern,
    )
    for source, place, azimuth, elevation in zip(sources, scene.sources, *scene.directions_deg()):
        source |= {"position_m": place.tolist(), "azimuth_deg": azimuth, "elevation_deg": elevation}
    room = {"room_m": scene.room.size_m, "rt60_s": scene.room.rt60_s, "mics_m": scene.mics.tolist()}
    return list(scene.responses(wanted.rate)), room


def _measured(
    job: _Job, sources: list[dict[str, Any]], rng: np.random.Generator
) -> tuple[Sequence[Real], dict[str, Any]]:
    """Responses from one folder are taken to be of one room."""
    first, *others = (job.responses[row] for row in rng.permutation(len(job.responses)))
    folder = PurePosixPath(first.id).parent
    chosen = [first, *(each for each in others if PurePosixPath(each.id).parent == folder)]
    if len(chosen) < len(sources):
        raise FarfieldError(f"{len(sources)} sources need as many responses beside {first.id}")
    recordings: list[Recording] = [each.recording() for each in chosen[: len(sources)]]
    expected = len(job.array) if job.array else len(recordings[0].channels)
    for source, each, recording in zip(sources, chosen, recordings):
        if len(recording.channels) != expected:
            raise FarfieldError(
                f"{recording.name} has {len(recording.channels)} channels, not {expected}"
            )
        source["response"] = each.id
    return [recording.read(job.simulation.rate) for recording in recordings], {}
