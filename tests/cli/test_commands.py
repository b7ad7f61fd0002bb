import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support import EXAMPLES, RATE

KITCHEN, PEOPLE = EXAMPLES / "kitchen.flac", EXAMPLES / "people"


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "farfield", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "identify" in done.stdout
    assert "numpy" not in done.stderr


def test_a_household_from_enrolment_to_removal(run):
    assert run("enroll", "john", PEOPLE / "john.flac").status == 0
    (found,) = run("identify", KITCHEN, "--array", "respeaker-4", "--json").objects
    assert found["talkers"][0]["speaker"] == "john"
    assert found["talkers"][0]["azimuth_deg"] == pytest.approx(60, abs=10)
    assert run("verify", "john", KITCHEN, "--use-channels", "0-1,3", "--start", "0.2").status == 0
    assert run("verify", "john", KITCHEN, EXAMPLES / "stranger.flac").status == 1
    assert run("verify", "john", KITCHEN, "--end", "0.1").status == 1
    run("speakers", "rename", "john", "J Doe")
    (listed,) = run("speakers", "list", "--json").objects
    assert (listed["speaker"], listed["recordings"]) == ("J Doe", 1)
    run("speakers", "remove", "J Doe")
    assert run("speakers", "list").out == ""


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["identify", "missing.wav"], "missing.wav"),
        (["identify", "empty.wav"], "empty.wav"),
        (["identify", "text.wav"], "text.wav"),
        (["identify", KITCHEN, "--array", "ami"], "has 4 channels, but ami explains 8"),
        (["identify", KITCHEN, "--use-channels", "7"], "no channel 7"),
        (["identify", KITCHEN, "--model", "broken"], "broken is damaged"),
        (["identify", KITCHEN, "--model", "text.wav"], "text.wav"),
        (["identify", KITCHEN, "--false-accept-rate", "5"], "not 5"),
        (["identify", KITCHEN, "--gallery", "text.wav"], "text.wav"),
        (["verify", "nobody", KITCHEN], "nobody"),
        (["speakers", "remove", "nobody"], "nobody"),
        (["enroll", "cori", PEOPLE / "cori.flac", "text.wav"], "text.wav"),
        (["room", "response", "-o", "r.wav", "--rt60", "50"], "cannot have an RT60 of 50"),
    ],
)
def test_bad_input_gives_one_line_and_loses_nothing(run, arguments, culprit):
    run("enroll", "john", PEOPLE / "john.flac", "--end", "4")
    Path("empty.wav").touch()
    Path("text.wav").write_text("not audio, and long enough to be mistaken for a header " * 9)
    Path("broken").mkdir()
    Path("broken/model.json").write_text("{")
    outcome = run(*arguments)
    (message,) = outcome.messages
    assert outcome.status == 2
    assert culprit in message
    assert [each["speaker"] for each in run("speakers", "list", "--json").objects] == ["john"]


def test_a_batch_answers_its_good_files(run):
    outcome = run("identify", "missing.wav", KITCHEN, "--enroll", PEOPLE, "--json")
    assert outcome.status == 2
    assert [each["recording"] for each in outcome.objects] == [str(KITCHEN)]


def test_scores_from_audio_and_from_embeddings_agree(run):
    Path("tests").mkdir()
    for name in ("kitchen", "stranger"):
        shutil.copy(EXAMPLES / f"{name}.flac", "tests")
    soundfile.write("tests/silence.wav", np.zeros(RATE), RATE)
    Path("trials").write_text(
        "john kitchen target\ncori kitchen imp\njohn stranger imp\njohn silence imp"
    )
    run("embed", PEOPLE, "-o", "people.npz")
    run("embed", "tests", "-o", "tests.npz")
    run("score", "trials", "--enroll", PEOPLE, "--test", "tests", "-o", "a")
    run("score", "trials", "--enroll", "people.npz", "--test", "tests.npz", "-o", "b")
    assert Path("a").read_text() == Path("b").read_text()
    assert Path("a").read_text().endswith("john silence -20.000000\n")
    (found,) = run("evaluate", "trials", "a", "--json").objects
    assert (found["eer"], found["min_dcf08"], found["min_dcf10"]) == (0, 0, 0)

    assert run("score", "trials", "--enroll", PEOPLE, "--test", "tests", "-o", "trials").status == 2
    Path("trials").write_text("ada kitchen\njohn garden\njohn attic")
    (message,) = run("score", "trials", "--enroll", PEOPLE, "--test", "tests", "-o", "a").messages
    assert all(name in message for name in ("ada", "garden", "attic"))


def test_enhance_writes_each_talker_and_never_its_input(run):
    shutil.copy(EXAMPLES / "two-talkers.flac", "in.flac")
    assert run("enhance", "in.flac", "-o", "in.flac").status == 2
    files = run("enhance", "in.flac", "-o", "out.wav", "--each-talker").out.split()
    found = run("identify", *files, "--enroll", PEOPLE, "--json").objects
    assert sorted(each["talkers"][0]["speaker"] for each in found) == ["cori", "john"]


def test_a_written_response_measures_as_asked(run):
    room = ["--room", "6x5x3", "--rt60", "0.5", "--source", "1,1,1.5"]
    run("room", "response", *room, "--mic", "4,3,1", "--array", "kinect", "-o", "r.wav")
    found = run("room", "measure", "r.wav", "--json").objects
    assert [each["t30_s"] for each in found] == pytest.approx([0.5] * 4, rel=0.1)
    assert found[0]["bands"]["1000"].keys() >= {"t30_s", "edt_s", "c50_db", "c80_db", "d50"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["array", "show", "wall", "-o"],
        ["room", "map", "--step", "2", "--rt60", "0.3", "-o"],
        ["room", "response", "-o", "r.wav", "--plot"],
    ],
)
def test_pictures_are_drawn(run, arguments):
    from matplotlib.image import imread

    assert run(*arguments, "picture.png").status == 0
    assert imread("picture.png")[..., :3].std() > 0.05


def test_slips_at_enrolment_and_in_a_pipe_are_caught(run, monkeypatch):
    assert run("enroll", PEOPLE / "john.flac", PEOPLE / "cori.flac").status == 2
    run("enroll", "john", PEOPLE / "john.flac")
    assert not run("enroll", "john", KITCHEN).messages
    assert "does not sound like 'john'" in run("enroll", "john", PEOPLE / "cori.flac").messages[0]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"RIFF" + bytes(99))))
    assert "pipe raw samples" in run("listen", "-", "--channels", 4, "--rate", RATE).messages[0]
