"""Lhotse manifests: cuts, or recordings with or without their supervisions."""

import gzip
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from farfield.corpora.corpus import Utterance
from farfield.corpora.kaldi import beside
from farfield.errors import FarfieldError, listed

Entry = dict[str, Any]


def is_manifest(path: Path) -> bool:
    return path.name.endswith((".jsonl", ".jsonl.gz", ".json", ".json.gz"))


def find_manifest(folder: Path) -> Path | None:
    for kind in ("cuts", "recordings"):
        found = sorted(filter(is_manifest, folder.glob(f"*{kind}*")))
        if len(found) > 1:
            raise FarfieldError(f"{folder} has several manifests; name one of {listed(found)}")
        if found:
            return found[0]
    return None


def read_manifest(path: Path) -> list[Utterance]:
    try:
        entries = _entries(path)
        if entries and "recording_id" in entries[0]:
            return _supervised(
                _entries(_sibling(path, "supervisions", "recordings")), entries, path
            )
        if entries and "sources" in entries[0]:
            other = _sibling(path, "recordings", "supervisions")
            if other != path and other.exists():
                return _supervised(entries, _entries(other), path)
            return [_whole(entry, path) for entry in entries]
        return [utterance for cut in entries for utterance in _cut(cut, path)]
    except KeyError as error:
        raise FarfieldError(
            f"{path}: not a lhotse manifest of audio: {error} is missing"
        ) from error
    except (OSError, EOFError, ValueError, TypeError) as error:
        raise FarfieldError(f"{path}: cannot read it as a lhotse manifest ({error})") from error


def _sibling(path: Path, kind: str, other: str) -> Path:
    return path.with_name(path.name.replace(kind, other))


def _entries(path: Path) -> list[Entry]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        if ".jsonl" not in path.name:
            return list(json.load(file))
        return [json.loads(line) for line in file if line.strip()]


def _whole(recording: Entry, path: Path) -> Utterance:
    kinds = {source["type"] for source in recording["sources"]}
    if recording.get("transforms") or not kinds <= {"file", "command"}:
        raise FarfieldError(
            f"{path}: {recording['id']} has transforms, or a source that is not a file or a "
            "command; have lhotse save its audio first"
        )
    locations = tuple(
        beside(source["source"] + "|" * (source["type"] == "command"), path.parent)
        for source in sorted(recording["sources"], key=lambda source: source["channels"])
    )
    return Utterance(str(recording["id"]), locations, None, str(recording["id"]))


def _span(entry: Entry, recording: Entry, path: Path, offset_s: float = 0) -> Utterance:
    """A supervision or a cut, as an utterance."""
    known = sorted(number for source in recording["sources"] for number in source["channels"])
    wanted = entry.get("channel", known)
    start_s = offset_s + entry["start"]
    return replace(
        _whole(recording, path),
        id=str(entry["id"]),
        speaker=None if entry.get("speaker") is None else str(entry["speaker"]),
        start_s=max(start_s, 0),
        end_s=start_s + entry["duration"],
        channels=tuple(map(known.index, wanted if isinstance(wanted, list) else [wanted])),
    )


def _supervised(recordings: list[Entry], supervisions: list[Entry], path: Path) -> list[Utterance]:
    by_id = {recording["id"]: recording for recording in recordings}
    return [_span(each, by_id[each["recording_id"]], path) for each in supervisions]


def _cut(cut: Entry, path: Path) -> list[Utterance]:
    """A cut with one speaker keeps its own id. One with several gives its supervisions."""
    recording, supervisions = cut["recording"], cut.get("supervisions", [])
    speakers = {each.get("speaker") for each in supervisions}
    if len(speakers) > 1:
        return [_span(each, recording, path, cut["start"]) for each in supervisions]
    return [_span(cut | {"speaker": next(iter(speakers), None)}, recording, path)]
