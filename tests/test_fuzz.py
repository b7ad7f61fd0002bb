"""Each parser gives a result or a FarfieldError, whatever is done to a good file."""

import io
import json
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from support import RATE

import farfield
from farfield.corpora import Embeddings, load_corpus, read_conditions, read_scores, read_trials

SCRAPS = [
    *(bytes([byte]) for byte in b'\0\n\r\t,;" #-\xff[<|'),
    *(b"", b"nan", b"1e999", b"-1", "é²".encode(), b"{}", b"null", b"9" * 30, b"x" * 200_000),
]


def mutated(data, rng):
    for _ in range(rng.integers(1, 4)):
        at, cut = rng.integers(len(data) + 1), rng.choice([0, 1, 1, 4, 1000])
        data = data[:at] + SCRAPS[rng.integers(len(SCRAPS))] + data[at + cut :]
    return data


def sound(kind, **options):
    soundfile.write(file := io.BytesIO(), np.full((200, 2), 0.1), RATE, format=kind, **options)
    return file.getvalue()


def saved(name):
    def make(folder):
        Embeddings(["a", "b"], np.ones((2, 3)), ["a", "b"], np.ones(2)).save(folder / name)
        return (folder / name).read_bytes()

    return make


def with_trials(read):
    return lambda path: read(path, read_trials(path.with_name("good")))


def corpus_of(path):
    return [
        each.recording()
        for each in load_corpus(path.parent if "." not in path.name else path).utterances
    ]


def audio(path):
    return farfield.Recording.open(path).read()


RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]}
CUT = {
    "id": "c",
    "start": 0,
    "duration": 0.01,
    "channel": 1,
    "recording": RECORDING,
    "supervisions": [{"speaker": "s"}],
}
FILES = {
    "trials": (b"a x target\nb x nontarget\n", read_trials),
    "trials.csv": (b'model,test,label\n"a a",x,1\nb,x,0\n', read_trials),
    "scores": (b"b\tx\t-1,5\na\tx\t2\n", with_trials(read_scores)),
    "conditions": (b"test room\nx hall\n", with_trials(read_conditions)),
    "array.txt": (b"name, x (mm), y (mm)\nleft, 0, 1\nright, 50.5, 2 # m\n", farfield.load_array),
    "array.json": (b'{"mics": [[0, 0, 0], {"x": 0.1, "y": 0}]}', farfield.load_array),
    "array.xml": (
        b'<a><pos x="0" y="0" z="0"/><pos x="0.1" y="0" z="0"/></a>',
        farfield.load_array,
    ),
    "wav.scp": (b"r a.wav\nq a.wav\n", corpus_of),
    "segments": (b"u r 0 0.01 1\nv r 0.001 -1\n", corpus_of),
    "cuts.jsonl": (json.dumps(CUT).encode(), corpus_of),
    "e.ark": (saved("e.ark"), Embeddings.load),
    "e.scp": (saved("e.scp"), Embeddings.load),
    "e.npz": (saved("e.npz"), Embeddings.load),
    "b.wav": (sound("WAV"), audio),
    "b.flac": (sound("FLAC"), audio),
    "b.sph": (sound("NIST", subtype="ULAW"), audio),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_never_crashes_its_parser(name, tmp_path, rng):
    (tmp_path / "good").write_bytes(FILES["trials"][0])
    (tmp_path / "a.wav").write_bytes(sound("WAV"))
    (tmp_path / "wav.scp").write_bytes(FILES["wav.scp"][0])
    good, read = FILES[name]
    good = good(tmp_path) if callable(good) else good
    (path := tmp_path / name).write_bytes(good)
    assert read(path) is not None
    for _ in range(400):
        path.write_bytes(mutated(good, rng))
        with suppress(farfield.FarfieldError):
            read(path)


def test_a_mangled_front_end_never_crashes_its_parser(rng):
    accepted = 0
    for _ in range(300):
        with suppress(farfield.FarfieldError):
            text = mutated(b"wpe+mvdr@10,20+channel:1", rng).decode(errors="replace")
            accepted += len(farfield.FrontEnd.parse(text).steps) > 0
    assert 0 < accepted < 300


def wav_header(channels, rate, length):
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, 0, 2 * channels % 65536, 16)
    return (
        b"RIFF\xff\xff\xff\x7fWAVEfmt " + form + b"data" + struct.pack("<I", length) + bytes(4000)
    )


@pytest.mark.parametrize(
    ("data", "status", "said"),
    [
        (wav_header(1, RATE, 2**32 - 2), 0, "no talkers"),
        (wav_header(1000, RATE, 4000), 2, "the limit is 256"),
        (wav_header(1, 2**31 - 1, 4000), 2, "outside 1000 to 768000"),
        (wav_header(1, 1, 4000), 2, "outside 1000 to 768000"),
    ],
    ids=["length", "channels", "high rate", "low rate"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_lying_header_is_answered_under_a_cap_on_memory(data, status, said, tmp_path):
    (tmp_path / "a.wav").write_bytes(data)
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (1 << 30,) * 2); import farfield.__main__"
    )
    command = [sys.executable, "-c", capped, "identify", "a.wav", "--gallery", "none"]
    environment = {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == status
    assert said in done.stdout + done.stderr
