"""Enrol people, then ask who is speaking."""

import logging
from typing import TYPE_CHECKING

from farfield.audio import Recording, RecordingLike
from farfield.corpora import Corpus, load_corpus
from farfield.errors import FarfieldError
from farfield.frontend import FrontEnd
from farfield.geometry import ArrayLike, load_array
from farfield.recognition.gallery import Gallery, Speaker, Take, checked_name
from farfield.recognition.listening import Listener
from farfield.recognition.model import Model
from farfield.recognition.roster import IDENTIFY_RATE, VERIFY_RATE, Result, Roster, checked_rate
from farfield.recognition.voiceprints import (
    MIN_ENROLMENT_S,
    Heard,
    Voiceprint,
    hear,
    hear_all,
    main_talker,
    the_one_talker,
    too_little_speech,
)
from farfield.speakers import Backend, Combination
from farfield.types import PathLike
from farfield.workers import Workers

if TYPE_CHECKING:  # these load parts of SciPy that would slow every command's start
    from farfield.corpora.rttm import Turn
    from farfield.recognition.steering import SteeredScores

log = logging.getLogger("farfield")

MAX_ENROLMENT_S = 3600
_MANY = 100


class Recognizer:
    """Wherever a recording is asked for, an array of samples with its `rate` will do.

    Args:
        model: A folder, an `.onnx` file or a hub name. By default the gallery's, else the bundled.
        gallery: Where enrolments are kept. By default in the user's data folder.
        array: A preset, a geometry file or positions. Without it there are no directions.
        front_end: How channels become voices.
        enroll: A corpus of people to know in place of a gallery. Nothing is stored.
        false_accept_rate: How often a stranger's recording may get a name. By default 1 % in
            `verify`, and 5 % in `identify` however many are enrolled.
        combine: For GMM speaker models, how the channels of an enrolment are combined.
    """

    def __init__(
        self,
        model: PathLike | Model | None = None,
        *,
        gallery: PathLike | Gallery | None = None,
        array: ArrayLike | None = None,
        front_end: str | FrontEnd = "auto",
        enroll: PathLike | Corpus | None = None,
        false_accept_rate: float | None = None,
        combine: str | Combination | None = None,
        workers: Workers | None = None,
    ) -> None:
        if enroll is not None and gallery is not None:
            raise FarfieldError("give either a gallery or a corpus to enrol, not both")
        self.gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
        self.array = None if array is None else load_array(array)
        self.front_end = FrontEnd.parse(front_end)
        self._verify_rate = checked_rate(false_accept_rate, VERIFY_RATE)
        self._identify_rate = checked_rate(false_accept_rate, IDENTIFY_RATE)
        self._corpus = None if enroll is None else load_corpus(enroll)
        self.model = Model.load(model) if model or self._corpus else self._gallerys_model()
        self.model = self.model.combining(combine)
        self._workers = workers or Workers(1)
        self._known: tuple[str, Roster] | None = None

    def enroll(self, name: str, *recordings: RecordingLike, rate: int | None = None) -> Speaker:
        """Store a person's voice, or add to it. If one recording is refused, none is stored."""
        if self._corpus:
            raise FarfieldError(f"this recognizer knows {self._corpus.name}, and has no gallery")
        name, takes = checked_name(name), []
        for audio in recordings:
            recording = Recording.open(audio, rate)
            if recording.duration_s > MAX_ENROLMENT_S:
                raise FarfieldError(
                    f"{recording.name}: an enrolment lasts at most {MAX_ENROLMENT_S} s; "
                    "choose a part with --start and --end"
                )
            take = Take(recording, self.array, self.front_end.text)
            takes.append((take, the_one_talker(self.hear(recording))))
        if (seconds := sum(voiceprint.speech_s for _, voiceprint in takes)) < MIN_ENROLMENT_S:
            raise too_little_speech(", ".join(t.recording.name for t, _ in takes) or name, seconds)
        self._warn_of_another_voice(name, takes)
        self.gallery.add(name, takes, self.model)
        return next(each for each in self.gallery.speakers() if each.speaker == name)

    def identify(self, recording: RecordingLike, rate: int | None = None) -> Result:
        """Every talker, each with a name or None."""
        heard = self.hear(recording, rate)
        return self.roster.decide(heard, self._identify_rate)

    def verify(self, name: str, recording: RecordingLike, rate: int | None = None) -> Result:
        """Whether `name` is among the talkers: see the result's `accepted`."""
        name = self.known_name(name)
        if self.model.backend.tail is None:
            raise FarfieldError(
                f"the model '{self.model.source}' only picks among the enrolled, and cannot tell "
                "an impostor: give another with --model"
            )
        return self.roster.decide(self.hear(recording, rate), self._verify_rate, name)

    def diarize(
        self, recording: RecordingLike, rate: int | None = None, *, speakers: int | None = None
    ) -> list["Turn"]:
        """Who spoke when. People who are not enrolled are called speaker-1, speaker-2 and so on."""
        from farfield.recognition.diarization import diarize

        return diarize(
            Recording.open(recording, rate),
            self.model,
            self.roster,
            self.array,
            speakers=speakers,
            false_accept_rate=self._identify_rate,
            workers=self._workers,
        )

    def listener(
        self, channels: int, rate: int, *, used: list[int] | None = None, name: str = "stream"
    ) -> Listener:
        """An object to feed a live stream's blocks to. `used` picks among its channels."""
        return Listener(
            channels,
            rate,
            used=used,
            name=name,
            array=self.array,
            front_end=self.front_end,
            embedder=self.model.embedder,
            decide=lambda heard: self.roster.decide(heard, self._identify_rate),
        )

    def steer(self, recording: RecordingLike, rate: int | None = None) -> list["SteeredScores"]:
        """The thesis's joint estimation: everyone's score in each direction, the highest first.

        It works in the open air. In a room, `verify` gives a person's direction.
        """
        from farfield.recognition.steering import steer

        recording = Recording.open(recording, rate)
        return steer(recording, self.array, self.model.embedder, self.roster, self._workers)

    def hear(self, recording: RecordingLike, rate: int | None = None) -> Heard:
        """The talkers' embeddings, with no names."""
        return hear(
            Recording.open(recording, rate), self.model.embedder, self.front_end, self.array
        )

    def known_name(self, name: str) -> str:
        if (name := checked_name(name)) not in self.roster.names:
            raise self.gallery.unknown(name)
        return name

    @property
    def roster(self) -> Roster:
        """The people known now, also those whom another process has just enrolled."""
        revision = "" if self._corpus else self.gallery.revision
        if self._known is None or self._known[0] != revision:
            known = (
                Roster(self.model.backend, self._people_of(self._corpus)) if self._corpus else None
            )
            self._known = revision, known or self._gallerys_roster(revision)
        return self._known[1]

    def _warn_of_another_voice(self, name: str, takes: list[tuple[Take, Voiceprint]]) -> None:
        """One wrong recording lets that voice pass as this person from then on."""
        tail = self.model.backend.tail
        if tail and any(each.speaker == name for each in self.gallery.speakers()):
            roster = self.roster
            scores = roster.scores([voiceprint for _, voiceprint in takes])[
                roster.names.index(name)
            ]
            for (take, _), score in zip(takes, scores):
                if score < tail.mean:
                    log.warning(
                        f"{take.recording.name} does not sound like '{name}' so far; if it is "
                        f"somebody else, remove '{name}' and enrol again"
                    )

    def _gallerys_roster(self, revision: str) -> Roster:
        """Preparing thousands of people takes longer than a recording, so that is kept."""
        model, backend = self.model, self.model.backend
        key = (
            isinstance(backend, Backend)
            and f"{model.source} {model.embedder.fingerprint} {backend.fingerprint}"
        )
        if key and (data := self.gallery.prepared(key)):
            return Roster.unpacked(backend, data)
        roster = Roster(backend, self.gallery.voiceprints(model, self._embed_again))
        if key and len(roster.names) > _MANY:
            self.gallery.keep(key, roster.packed(), revision)
        return roster

    def _gallerys_model(self) -> Model:
        remembered = self.gallery.model
        try:
            return Model.load(remembered)
        except FarfieldError as error:
            if remembered is None:
                raise
            raise FarfieldError(
                f"{error}. The gallery was last used with it; give another with --model"
            ) from error

    def _people_of(self, corpus: Corpus) -> dict[str, list[Voiceprint]]:
        embedder, people = self.model.embedder, dict[str, list[Voiceprint]]()
        heard = hear_all(corpus.utterances, embedder, self.front_end, self.array, self._workers, "")
        for speaker, each in zip(corpus.speakers, heard):
            people.setdefault(checked_name(speaker), []).append(the_one_talker(each))
        return people

    def _embed_again(self, take: Take) -> Voiceprint:
        embedder, front_end = self.model.embedder, FrontEnd.parse(take.front_end)
        return main_talker(hear(take.recording, embedder, front_end, take.array), embedder)
