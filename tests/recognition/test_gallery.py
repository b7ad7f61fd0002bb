import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from support import EXAMPLES, RATE, example, voice

import farfield
from farfield import FarfieldError, Gallery, Recognizer
from farfield.recognition import Voiceprint
from farfield.recognition.gallery import Take

ENROLLER = """
import sys, farfield
recognizer = farfield.Recognizer(gallery=sys.argv[1])
for index in range(int(sys.argv[4])):
    print(recognizer.enroll(f"{sys.argv[3]}{index}", sys.argv[2]).speaker, flush=True)
    assert recognizer.identify(sys.argv[2]).talkers
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.sqlite"


def enroller(path, prefix, count):
    command = [
        sys.executable,
        "-c",
        ENROLLER,
        path,
        EXAMPLES / "people/john.flac",
        prefix,
        str(count),
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def names(path):
    return [each.speaker for each in Gallery(path).speakers()]


def test_enrolling_again_adds_and_another_recognizer_sees_it(path):
    writer, reader = Recognizer(gallery=path), Recognizer(gallery=path)
    assert reader.identify(EXAMPLES / "kitchen.flac").speaker is None
    writer.enroll("Jose\u0301 <'=\">", voice("john", 6), rate=RATE)
    assert writer.enroll("José <'=\">", voice("john", 6, 6), rate=RATE).recordings == 2
    assert reader.identify(EXAMPLES / "kitchen.flac").speaker == "José <'=\">"
    assert path.stat().st_mode & 0o777 == 0o600


def test_processes_enrol_at_once(path):
    processes = [enroller(path, prefix, 3) for prefix in "abcdefgh"]
    told = [name for process in processes for name in process.communicate()[0].split()]
    assert len(told) == 24
    assert names(path) == sorted(told)


def test_a_kill_loses_nothing_that_was_stored(path, rng):
    told = []
    for prefix in "abc":
        process = enroller(path, prefix, 1000)
        told.append(process.stdout.readline().strip())
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        told += process.communicate()[0].split()
    assert set(told) <= set(Recognizer(gallery=path).roster.names)


def test_removing_a_person_erases_their_bytes(path):
    recognizer = Recognizer(gallery=path)
    recognizer.enroll("a-secret-name", voice("john"), rate=RATE)
    recognizer.enroll("cori", voice("cori"), rate=RATE)
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT substr(flac, 9000, 40), substr(embedding, 1, 40) FROM channels, enrolments"
        traces = [
            b"a-secret-name",
            *database.execute(f"{query} WHERE enrolment = 1 AND id = 1").fetchone(),
        ]
    assert all(trace in path.read_bytes() for trace in traces)
    recognizer.gallery.remove("a-secret-name")
    assert not any(
        trace in file.read_bytes() for trace in traces for file in path.parent.glob("people*")
    )
    assert names(path) == ["cori"]


def test_renaming_never_merges_two_people(path):
    for name in ("cori", "john"):
        Recognizer(gallery=path).enroll(name, voice(name), rate=RATE)
    with pytest.raises(FarfieldError, match="already enrolled"):
        Gallery(path).rename("cori", "john")
    Gallery(path).rename("cori", "ada")
    assert names(path) == ["ada", "john"]


@pytest.mark.parametrize("front_end", ["auto", "channel:3", "mvdr@60"])
def test_another_model_embeds_the_stored_audio_again(path, network, front_end):
    stream = np.pad(example("kitchen")[[0, 3, 2, 1]], [(1, 1), (0, 0)])
    options = {"array": "respeaker-usb", "front_end": front_end}
    Recognizer(gallery=path, **options).enroll("john", stream, rate=RATE)
    result = Recognizer(network(), gallery=path, **options).identify(stream, RATE)
    assert result.talkers[0].score == pytest.approx(1, abs=1e-6)
    assert not result.calibrated
    assert Recognizer(gallery=path).model.source.endswith("net.onnx")


def test_a_failed_change_of_model_changes_nothing(path, network, monkeypatch):
    for name in ("cori", "john"):
        Recognizer(gallery=path).enroll(name, voice(name), rate=RATE)
    before, recognizer = path.read_bytes(), Recognizer(network(), gallery=path)
    once = [recognizer._embed_again]
    monkeypatch.setattr(recognizer, "_embed_again", lambda take: once.pop()(take))
    with pytest.raises(IndexError):
        recognizer.identify(voice("john"), RATE)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"), [("user_version = 99", "upgrade"), ("application_id = 1", "not a gallery")]
)
def test_a_newer_or_foreign_file_is_refused_untouched(path, change, cause):
    recognizer = Recognizer(gallery=path)
    recognizer.enroll("john", voice("john"), rate=RATE)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(FarfieldError, match=cause):
        recognizer.enroll("cori", voice("cori"), rate=RATE)
    assert path.read_bytes() == before


def test_a_large_roster_is_kept_prepared_until_somebody_is_removed(tmp_path, rng):
    recognizer = farfield.Recognizer(gallery=tmp_path / "many")
    recognizer.enroll("Zebulon", voice("john"), rate=RATE)
    model, take = recognizer.model, Take(farfield.Recording.open(np.zeros(16), RATE), None, "auto")
    for number in range(120):
        made_up = Voiceprint(rng.standard_normal(model.embedder.dims), 10)
        recognizer.gallery.add(f"person {number}", [(take, made_up)], model)
    first = recognizer.identify(voice("john", 4, 6), RATE)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(farfield.Gallery, "voiceprints")
        assert (
            farfield.Recognizer(gallery=tmp_path / "many").identify(voice("john", 4, 6), RATE)
            == first
        )
    assert first.speaker == "Zebulon"
    recognizer.gallery.remove("Zebulon")
    assert not any(b"Zebulon" in path.read_bytes() for path in tmp_path.glob("many*"))
    assert recognizer.identify(voice("john", 4, 6), RATE).speaker != "Zebulon"
