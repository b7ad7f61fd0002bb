"""The enrolled people: one SQLite file that holds their audio beside its embeddings."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import platformdirs
import soundfile

from farfield.audio import Recording
from farfield.errors import FarfieldError
from farfield.geometry import MicArray
from farfield.recognition.model import Model
from farfield.recognition.voiceprints import Voiceprint
from farfield.types import PathLike

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"farf")
MAX_NAME = 200
_PLAYBACK = "playback"  # stands in place of a position
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE state (model TEXT NOT NULL, revision TEXT NOT NULL)",
    "INSERT INTO state VALUES ('', '')",
    """CREATE TABLE enrolments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, speaker TEXT NOT NULL, speech_s REAL NOT NULL,
        fingerprint TEXT NOT NULL, embedding BLOB NOT NULL, front_end TEXT NOT NULL)""",
    "CREATE INDEX by_speaker ON enrolments (speaker)",
    # A channel a row, since one FLAC stream holds only eight.
    """CREATE TABLE channels (
        enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE,
        number INTEGER NOT NULL, position TEXT, gain REAL NOT NULL, flac BLOB NOT NULL)""",
    "CREATE INDEX by_enrolment ON channels (enrolment)",
    "CREATE TABLE prepared (key TEXT NOT NULL, data BLOB NOT NULL)",
)
_REVISE = "UPDATE state SET revision = hex(randomblob(16))"


@dataclass(frozen=True)
class Speaker:
    speaker: str
    recordings: int
    speech_s: float


@dataclass(frozen=True, eq=False)
class Take:
    """An enrolment's original channels, and all that is needed to hear them again."""

    recording: Recording
    array: MicArray | None
    front_end: str


def checked_name(name: str) -> str:
    """The name in one Unicode form, so that é is one letter however it was typed."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise FarfieldError(
            f"a name has 1 to {MAX_NAME} printable characters, unlike {name[:50]!r}"
        )
    return name


class Gallery:
    """Every call is one transaction, so processes can share a gallery and a kill loses nothing.

    The file is made by the first enrolment, by default in the user's data folder.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        default = platformdirs.user_data_path("farfield") / "gallery.sqlite"
        self.path = default if path is None else Path(path)

    @contextmanager
    def _transaction(
        self, *, write: bool = False, create: bool = False
    ) -> Iterator[sqlite3.Connection]:
        try:
            if create and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
            used = create or (self.path.exists() and self.path.stat().st_size > 0)
            name = self.path if used else ":memory:"
            with closing(sqlite3.connect(name, timeout=120, isolation_level=None)) as database:
                database.execute("PRAGMA foreign_keys = ON")
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._prepare(database, name)
                yield database
                if write:
                    database.execute("DELETE FROM prepared")
                    database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise FarfieldError(f"cannot use the gallery {self.path}: {error}") from error

    def _prepare(self, database: sqlite3.Connection, name: PathLike) -> None:
        (owner,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if not owner and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            if name == self.path:
                self.path.chmod(0o600)
            for statement in _SCHEMA:
                database.execute(statement)
        elif owner != APPLICATION_ID:
            raise FarfieldError(f"{self.path} is a database, but not a gallery")
        elif version > FORMAT:
            raise FarfieldError(
                f"{self.path} is a gallery of format {version}, and this farfield reads format "
                f"{FORMAT}: upgrade farfield"
            )

    @property
    def model(self) -> str | None:
        """The source of the model that it was last used with."""
        with self._transaction() as database:
            return database.execute("SELECT model FROM state").fetchone()[0] or None

    @property
    def revision(self) -> str:
        """Changes whenever the people or their recordings do."""
        with self._transaction() as database:
            return database.execute("SELECT revision FROM state").fetchone()[0]

    def speakers(self) -> list[Speaker]:
        with self._transaction() as database:
            query = "SELECT speaker, count(*), sum(speech_s) FROM enrolments GROUP BY 1 ORDER BY 1"
            return [Speaker(*row) for row in database.execute(query)]

    def add(self, name: str, takes: Sequence[tuple[Take, Voiceprint]], model: Model) -> None:
        name = checked_name(name)
        encoded = [_encode(take) for take, _ in takes]
        with self._transaction(write=True, create=True) as database:
            for (take, voiceprint), channels in zip(takes, encoded):
                row = database.execute(
                    "INSERT INTO enrolments (speech_s, fingerprint, embedding, speaker, front_end) "
                    "VALUES (?, ?, ?, ?, ?)",
                    (*_columns(voiceprint, model), name, take.front_end),
                ).lastrowid
                rows = [(row, *channel) for channel in channels]
                database.executemany("INSERT INTO channels VALUES (?, ?, ?, ?, ?)", rows)
            database.execute("UPDATE state SET model = ?", (model.source,))
            database.execute(_REVISE)

    def rename(self, old: str, new: str) -> None:
        old, new = checked_name(old), checked_name(new)
        with self._transaction(write=True) as database:
            taken = database.execute(
                "SELECT 1 FROM enrolments WHERE speaker = ?", (new,)
            ).fetchone()
            query = "UPDATE enrolments SET speaker = ? WHERE speaker = ?"
            if not database.execute(query, (new, old)).rowcount:
                raise self.unknown(old)
            if taken and old != new:
                raise FarfieldError(f"'{new}' is already enrolled, and two people would become one")
            database.execute(_REVISE)

    def remove(self, name: str) -> None:
        """Erase a person. SQLite overwrites their bytes with zeros."""
        name = checked_name(name)
        with self._transaction(write=True) as database:
            if not database.execute("DELETE FROM enrolments WHERE speaker = ?", (name,)).rowcount:
                raise self.unknown(name)
            database.execute(_REVISE)

    def unknown(self, name: str) -> FarfieldError:
        return FarfieldError(f"nobody called '{name}' is enrolled in {self.path}")

    def voiceprints(
        self, model: Model, embed: Callable[[Take], Voiceprint]
    ) -> dict[str, list[Voiceprint]]:
        """Everyone's embeddings by `model`. Those of another are made again, and stored at once."""
        with self._transaction() as database:
            query = (
                "SELECT id, speaker, speech_s, fingerprint, embedding FROM enrolments ORDER BY id"
            )
            rows = database.execute(query).fetchall()
            (source,) = database.execute("SELECT model FROM state").fetchone()
        people: dict[str, list[Voiceprint]] = {}
        renewed = []
        for row, speaker, speech_s, fingerprint, embedding in rows:
            if fingerprint == model.embedder.fingerprint:
                voiceprint = Voiceprint(
                    model.embedder.restored(np.frombuffer(embedding, "<f4")), speech_s
                )
            elif take := self._take(row):
                voiceprint = embed(take)
                renewed.append((*_columns(voiceprint, model), row))
            else:
                continue  # removed meanwhile
            people.setdefault(speaker, []).append(voiceprint)
        if renewed or (rows and source != model.source and os.access(self.path, os.W_OK)):
            with self._transaction(write=True) as database:
                query = (
                    "UPDATE enrolments SET speech_s = ?, fingerprint = ?, embedding = ? "
                    "WHERE id = ?"
                )
                database.executemany(query, renewed)
                database.execute("UPDATE state SET model = ?", (model.source,))
        return people

    def prepared(self, key: str) -> bytes | None:
        """What `keep` was given under `key`, unless the gallery has changed since."""
        with self._transaction() as database:
            row = database.execute("SELECT data FROM prepared WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def keep(self, key: str, data: bytes, revision: str) -> None:
        """Store what was worked out from the gallery at `revision`, if it can be written."""
        with suppress(FarfieldError), self._transaction() as database:
            database.execute("DELETE FROM prepared")
            query = "INSERT INTO prepared SELECT ?, ? FROM state WHERE revision = ?"
            database.execute(query, (key, data, revision))
            database.execute("COMMIT")

    def _take(self, row: int) -> Take | None:
        with self._transaction() as database:
            found = database.execute(
                "SELECT front_end, number, position, gain, flac FROM enrolments "
                "JOIN channels ON enrolment = id WHERE id = ? ORDER BY channels.rowid",
                (row,),
            ).fetchall()
        if not found:
            return None
        front_ends, numbers, positions, gains, streams = zip(*found)
        try:
            decoded = [soundfile.read(BytesIO(stream), dtype="float32") for stream in streams]
        except soundfile.LibsndfileError as error:
            raise FarfieldError(f"{self.path}: the audio of enrolment {row} is damaged") from error
        # Channels keep their numbers, by which the front end may name them.
        samples = np.zeros((max(numbers) + 1, len(decoded[0][0])), np.float32)
        samples[list(numbers)] = [signal * gain for (signal, _), gain in zip(decoded, gains)]
        recording = Recording.open(samples, decoded[0][1]).part(channels=numbers)
        roles = {number: json.loads(place) for number, place in zip(numbers, positions) if place}
        playback = tuple(number for number, role in roles.items() if role == _PLAYBACK)
        mics = {number: role for number, role in roles.items() if role != _PLAYBACK}
        array = None
        if mics:
            array = MicArray(
                np.array(list(mics.values())), "its array", tuple(mics), len(samples), playback
            )
        return Take(recording, array, front_ends[0])


def _columns(voiceprint: Voiceprint, model: Model) -> tuple[float, str, bytes]:
    embedding = voiceprint.embedding.astype("<f4").tobytes()
    return voiceprint.speech_s, model.embedder.fingerprint, embedding


def _encode(take: Take) -> list[tuple[int, str | None, float, bytes]]:
    recording = take.recording
    roles: dict[int, object] = {}
    if take.array and recording.total_channels > 1:
        layout = recording.total_channels, recording.channels
        roles |= {
            n: place.tolist() for n, place in take.array.place(*layout, recording.name).items()
        }
        roles |= dict.fromkeys(take.array.playback_among(*layout), _PLAYBACK)
    rows = []
    for number, signal in zip(recording.channels, recording.read()):
        # A power of two brings any level into FLAC's range, and leaves integer samples exact.
        gain = 2.0 ** int(np.frexp(abs(signal).max(initial=0))[1])
        stream = BytesIO()
        whole = np.rint(signal / gain * 2**23).clip(-(2**23), 2**23 - 1).astype(np.int32) << 8
        soundfile.write(stream, whole, recording.rate, "PCM_24", format="FLAC")
        position = json.dumps(roles[number]) if number in roles else None
        rows.append((number, position, gain, stream.getvalue()))
    return rows
