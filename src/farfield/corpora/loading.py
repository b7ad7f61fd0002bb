"""Telling which kind of corpus a path holds, and reading folders of audio."""

import os
from pathlib import Path

from farfield.audio.sources import AUDIO_SUFFIXES
from farfield.corpora.corpus import Corpus, Utterance
from farfield.corpora.kaldi import read_data_directory
from farfield.corpora.lhotse import find_manifest, is_manifest, read_manifest
from farfield.errors import FarfieldError
from farfield.files import natural_order
from farfield.types import PathLike


def load_corpus(data: PathLike | Corpus, *, allow_pipes: bool = False) -> Corpus:
    """A folder of `ID.ext` or `SPEAKER/**/*.ext`, a Kaldi data directory or a lhotse manifest.

    Args:
        allow_pipes: Run the shell commands that the corpus gives in place of files.
    """
    if isinstance(data, Corpus):
        return data
    path = Path(data)
    if not path.exists():
        raise FarfieldError(f"{data}: no such file or folder")
    if (path / "wav.scp").exists():
        utterances = read_data_directory(path)
    elif path.is_dir():
        manifest = find_manifest(path)
        utterances = read_manifest(manifest) if manifest else _read_folder(path)
    elif is_manifest(path):
        utterances = read_manifest(path)
    elif path.name == "wav.scp":
        utterances = read_data_directory(path.parent)
    else:
        utterances = [Utterance(path.stem, (str(path),))]
    piped = (u.id for u in utterances if any(place.endswith("|") for place in u.locations))
    if not allow_pipes and (first := next(piped, None)):
        raise FarfieldError(
            f"{data}: the audio of {first} comes from a shell command; if you trust this corpus, "
            "run its commands with --allow-pipes"
        )
    return Corpus(str(data), utterances)


def _read_folder(root: Path) -> list[Utterance]:
    utterances = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        parts = Path(folder).relative_to(root).parts
        for name in names:
            file = Path(folder, name)
            if file.suffix.lower() in AUDIO_SUFFIXES and not name.startswith("."):
                speaker, session = (parts[0] if parts else None), "/".join(parts[1:])
                name = "/".join([*parts, file.stem])
                utterances.append(Utterance(name, (str(file.absolute()),), speaker, session))
    return sorted(utterances, key=lambda utterance: natural_order(utterance.id))
