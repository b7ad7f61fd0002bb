import gzip
import json
import pickle
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile

from farfield import FarfieldError
from farfield.corpora import Embeddings, load_corpus
from farfield.corpora.corpus import look_up

RAMP = np.arange(16_000).reshape(2, 8000) / 32768


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a b.wav", RAMP.T, 8000)
    return tmp_path / "a b.wav"


def test_speaker_folders(corpus):
    found = load_corpus(corpus)
    assert (found.ids[0], found.speakers[0]) == ("cori80/session0/take", "cori80")
    names = ["cori80/session1/take.flac", "cori90", "take"]
    assert look_up(names, found.ids, found.speakers) == [[1], [3, 4, 5], []]


def test_kaldi_segments_may_end_open_overshoot_and_pick_a_channel(tmp_path, wav):
    (tmp_path / "wav.scp").write_text(f"rec {wav}\n")
    (tmp_path / "segments").write_text("u1 rec 0.5 -1\nu2 rec 0.25 1.4 1\nu3 rec 0 1.6\n")
    (tmp_path / "utt2spk").write_text("u1 ada\nu2 bo\nu3 bo\n")
    first, second, third = load_corpus(tmp_path).utterances
    assert np.array_equal(first.recording().read(), RAMP[:, 4000:])
    assert np.array_equal(second.recording().read(), RAMP[1:, 2000:])
    assert second.speaker == "bo"
    with pytest.raises(FarfieldError, match="u3 ends at"):
        third.recording()


def test_a_pipe_runs_only_when_allowed(tmp_path, wav):
    (tmp_path / "wav.scp").write_text(f"rec cat '{wav}' |\n")
    with pytest.raises(FarfieldError, match="--allow-pipes"):
        load_corpus(tmp_path)
    (utterance,) = load_corpus(tmp_path, allow_pipes=True).utterances
    assert np.array_equal(utterance.recording().read(), RAMP)


def test_lhotse_supervisions_and_cuts(tmp_path, wav):
    recording = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": wav.name}]}
    span = {"id": "u", "start": 0.25, "duration": 0.5, "channel": 1}
    entries = {
        "recordings": recording,
        "supervisions": span | {"recording_id": "r", "speaker": "ada"},
        "cuts": span | {"recording": recording, "supervisions": [{"speaker": "ada"}]},
    }
    for kind, entry in entries.items():
        (tmp_path / f"x_{kind}.jsonl.gz").write_bytes(gzip.compress(json.dumps(entry).encode()))
    for path in [tmp_path, *tmp_path.glob("*.gz")]:
        (utterance,) = load_corpus(path).utterances
        assert (utterance.id, utterance.speaker) == ("u", "ada")
        assert np.array_equal(utterance.recording().read(), RAMP[1:, 2000:6000])


@pytest.fixture
def embeddings(rng):
    return Embeddings(["é1", "b"], rng.standard_normal((2, 5), np.float32), ["é1", "b"])


@pytest.mark.parametrize("name", ["e.npz", "e.ark", "e.scp"])
def test_embeddings_come_back(tmp_path, embeddings, name):
    embeddings.save(tmp_path / name)
    loaded = Embeddings.load(tmp_path / name)
    assert loaded.ids == embeddings.ids
    assert np.array_equal(loaded.vectors, embeddings.vectors)


def test_an_ark_is_never_unpickled(tmp_path, monkeypatch):
    kaldiio.save_ark(str(tmp_path / "e.ark"), {"a": np.ones(3)}, write_function="pickle")
    monkeypatch.setattr(pickle, "load", lambda file: pytest.fail("unpickled"))
    with pytest.raises(FarfieldError, match="cannot read"):
        Embeddings.load(tmp_path / "e.ark")


@pytest.mark.skipif(not shutil.which("ivector-normalize-length"), reason="needs Kaldi")
@pytest.mark.parametrize("form", ["ark,scp", "ark,t,scp"])
def test_kaldi_reads_ours_and_we_read_kaldis(tmp_path, embeddings, form):
    embeddings.save(tmp_path / "ours.ark")
    command = ["ivector-normalize-length", "--scaleup=false", "scp:ours.scp", f"{form}:k.ark,k.scp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    unit = embeddings.vectors / np.linalg.norm(embeddings.vectors, axis=1, keepdims=True)
    for name in ("k.ark", "k.scp"):
        assert np.allclose(Embeddings.load(tmp_path / name).vectors, unit, atol=1e-5)


def test_kaldis_text_vectors_may_start_with_a_whole_number(tmp_path):
    (tmp_path / "v.ark").write_text("a  [ 0 0.5 -1.25 ]\nb  [ 1e-05 2 3 ]\n")
    assert Embeddings.load(tmp_path / "v.ark").vectors == pytest.approx(
        np.array([[0, 0.5, -1.25], [1e-5, 2, 3]])
    )
    (tmp_path / "v.ark").write_text("a  [ 1 ]\na  [ 2 ]\n")
    with pytest.raises(FarfieldError, match="a is there twice"):
        Embeddings.load(tmp_path / "v.ark")
