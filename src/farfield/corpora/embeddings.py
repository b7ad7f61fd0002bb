"""Embeddings on disk: a NumPy archive, or Kaldi's ark and scp."""

import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from farfield.corpora.kaldi import beside, read_table
from farfield.errors import FarfieldError, optional
from farfield.files import replacing
from farfield.types import PathLike, Real

KALDI_SUFFIXES = (".ark", ".scp")
_DAMAGE = (
    *(OSError, EOFError, KeyError, ValueError, AssertionError, RuntimeError),
    *(struct.error, zipfile.BadZipFile),
)


def holds_embeddings(path: PathLike) -> bool:
    file = Path(path)
    kaldi = file.suffix in KALDI_SUFFIXES and file.name != "wav.scp"
    return kaldi or (file.is_file() and zipfile.is_zipfile(file))


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row a recording. A row of zeros means that it held no speech.

    Attributes:
        speech_s: (rows,) seconds of speech; None if the file does not say.
        fingerprint: Of the model that made them; empty if the file does not say.
    """

    ids: list[str]
    vectors: Real
    speakers: list[str]
    speech_s: Real | None = None
    fingerprint: str = ""

    def save(self, path: PathLike) -> None:
        """Write NAME.ark with NAME.scp if `path` ends in either; otherwise a NumPy archive."""
        if Path(path).suffix in KALDI_SUFFIXES:
            return self._save_kaldi(Path(path))
        fields: dict[str, Any] = {"ids": self.ids, "embeddings": self.vectors}
        fields |= {"speakers": self.speakers, "fingerprint": self.fingerprint}
        if self.speech_s is not None:
            fields["speech_s"] = self.speech_s
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **fields)

    def _save_kaldi(self, path: Path) -> None:
        ark, scp = files_for(path, self.ids)
        import kaldiio

        with replacing(scp) as index, replacing(ark) as archive:
            entries = []
            with archive.open("wb") as file:
                for key, vector in zip(self.ids, self.vectors.astype(np.float32)):
                    offset = file.tell() + len(key.encode()) + 1
                    entries.append(f"{key} {ark.absolute()}:{offset}\n")
                    kaldiio.save_ark(file, {key: vector})
            index.write_text("".join(entries), encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Embeddings":
        try:
            kaldi = Path(path).suffix in KALDI_SUFFIXES
            loaded = cls._load_kaldi(Path(path)) if kaldi else cls._load_numpy(path)
        except _DAMAGE as error:
            raise FarfieldError(f"{path}: cannot read embeddings ({error})") from error
        vectors = loaded.vectors
        if vectors.ndim != 2 or len(vectors) != len(loaded.ids) or not np.isfinite(vectors).all():
            raise FarfieldError(f"{path}: expected one vector of finite numbers for each id")
        return loaded

    @classmethod
    def _load_numpy(cls, path: PathLike) -> "Embeddings":
        with np.load(path) as file:
            ids = file["ids"].astype(str).tolist()
            speakers = file["speakers"].astype(str).tolist() if "speakers" in file else ids
            fingerprint = str(file.get("fingerprint", ""))
            return cls(ids, file["embeddings"], speakers, file.get("speech_s"), fingerprint)

    @classmethod
    def _load_kaldi(cls, path: Path) -> "Embeddings":
        vectors: dict[str, Real] = {}
        for key, vector in _read_scp(path) if path.suffix == ".scp" else _read_ark(path):
            if vectors.setdefault(key, vector) is not vector:
                raise FarfieldError(f"{path}: {key} is there twice")
        labels = path.with_name("utt2spk")
        table = read_table(labels) if labels.exists() else {}
        speakers = [table[key][0] if key in table else key for key in vectors]
        return cls(list(vectors), np.array(list(vectors.values()), np.float32), speakers)


def files_for(path: PathLike, ids: list[str]) -> list[Path]:
    """The files that saving to `path` writes. What would stop it is raised here, up front."""
    path = Path(path)
    if path.suffix not in KALDI_SUFFIXES:
        return [path]
    optional("kaldiio", extra="kaldi", purpose=f"writing {path}")
    if spaced := next((key for key in ids if len(key.split()) != 1), None):
        raise FarfieldError(f"Kaldi's keys cannot hold spaces, but '{spaced}' does: write .npz")
    return [path.with_suffix(suffix) for suffix in KALDI_SUFFIXES]


def _read_vector(file: BinaryIO) -> Real:
    """Not kaldiio's own loaders: they would unpickle an entry, or run an scp line as a command."""
    matio = optional("kaldiio.matio", extra="kaldi", purpose=f"reading {file.name}")
    binary = file.read(2) == b"\0B"
    file.seek(-2, 1)
    if binary:
        return matio.read_matrix_or_vector(file).ravel()
    text = file.readline()  # kaldiio would take a vector that starts with 0 for integers
    while b"]" not in text and (more := file.readline()):
        text += more
    return np.array(text.strip().removeprefix(b"[").removesuffix(b"]").split(), np.float32)


def _read_ark(path: Path) -> Iterator[tuple[str, Real]]:
    matio = optional("kaldiio.matio", extra="kaldi", purpose=f"reading {path}")
    with path.open("rb") as file:
        while (key := matio.read_token(file)) and key.strip():
            yield key.strip(), _read_vector(file)


def _read_scp(path: Path) -> Iterator[tuple[str, Real]]:
    for key, (location, place) in read_table(path).items():
        name, _, offset = location.rpartition(":")
        if location.endswith("|"):
            raise FarfieldError(f"{place}: expected 'key FILE.ark:OFFSET', but found '{location}'")
        if not offset.isdecimal():
            name, offset = location, "0"
        with Path(beside(name, path.parent)).open("rb") as file:
            file.seek(int(offset))
            yield key, _read_vector(file)
