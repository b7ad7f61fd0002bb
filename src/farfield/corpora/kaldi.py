"""Kaldi data directories: wav.scp, with utt2spk and segments if they are there."""

import os
import re
from pathlib import Path

from farfield.corpora.corpus import Utterance
from farfield.errors import FarfieldError
from farfield.files import lines


def read_table(path: Path) -> dict[str, tuple[str, str]]:
    """For each key: the rest of its line, and where that line is, for messages."""
    table = {}
    for number, line in lines(path):
        key, *rest = line.split(maxsplit=1)
        place = f"{path}, line {number}"
        if not rest:
            raise FarfieldError(f"{place}: expected a key, a space and a value, but found '{line}'")
        if key in table:
            raise FarfieldError(f"{place}: {key} is there twice")
        table[key] = (rest[0], place)
    return table


def beside(location: str, folder: Path) -> str:
    """A relative path counts from the working directory, as in Kaldi, or else from `folder`."""
    if location.endswith("|"):
        return location
    # Not Path.exists, which raises for a name that is too long or a folder that is closed.
    found = next(filter(os.path.exists, (Path(location), folder / location)), Path(location))
    return str(found.absolute())


def read_data_directory(folder: Path) -> list[Utterance]:
    audio = {}
    for key, (value, place) in read_table(folder / "wav.scp").items():
        if re.search(r"\.ark:\d+$", value):
            raise FarfieldError(
                f"{place}: audio inside an archive is not read; write it out with wav-copy"
            )
        audio[key] = beside(value, folder)
    labels = read_table(folder / "utt2spk") if (folder / "utt2spk").exists() else None

    def speaker(key: str) -> str | None:
        if labels is not None and key not in labels:
            raise FarfieldError(f"{folder / 'utt2spk'} does not give the speaker of {key}")
        return None if labels is None else labels[key][0]

    if not (folder / "segments").exists():
        return [Utterance(key, (place,), speaker(key), key) for key, place in audio.items()]

    utterances = []
    for key, (rest, place) in read_table(folder / "segments").items():
        try:
            recording, start, end, *channel = rest.split()
            start_s, end_s = float(start), None if float(end) == -1 else float(end)
            channels = tuple(map(int, channel)) or None
            if len(channel) > 1 or not 0 <= start_s < (1e9 if end_s is None else end_s):
                raise ValueError
        except ValueError:
            raise FarfieldError(
                f"{place}: expected 'utterance recording start end [channel]' with the end after "
                f"the start, but found '{key} {rest}'"
            ) from None
        if recording not in audio:
            raise FarfieldError(f"{place}: {recording} is not in wav.scp")
        utterances.append(
            Utterance(key, (audio[recording],), speaker(key), recording, start_s, end_s, channels)
        )
    return utterances
