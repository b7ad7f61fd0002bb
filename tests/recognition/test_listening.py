import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import islice

import numpy as np
import pytest
import soundfile
from support import EXAMPLES, RATE, degrees_off, example, voice

import farfield
from farfield.audio.live import Device
from farfield.geometry import unit_vectors
from farfield.rooms import play

PAUSE = np.random.default_rng(0).normal(0, 1e-4, (4, 2 * RATE)).astype(np.float32)
STREAM = np.hstack([PAUSE, example("kitchen"), 0 * PAUSE, example("stranger"), PAUSE])


def heed_ctrl_c():
    """A shell's background job ignores it, and so would the children of tests run as one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def listened(recognizer, stream, size):
    """Each utterance, with the time of the stream at which it was given."""
    listener, found = recognizer.listener(len(stream), RATE), []
    for first in range(0, stream.shape[1], size):
        found += [
            (each, (first + size) / RATE) for each in listener.feed(stream[:, first : first + size])
        ]
    return found + [(each, None) for each in listener.flush()]


def test_each_utterance_is_named_soon_after_its_end_whatever_the_blocks(household):
    (john, told_s), (stranger, _) = found = listened(household, STREAM, 160)
    assert (john.speaker, stranger.speaker) == ("john", None)
    assert degrees_off(stranger.talkers[0].azimuth_deg, 20) < 10
    assert john.start_s == pytest.approx(2, abs=0.4)
    assert john.end_s == pytest.approx(2 + example("kitchen").shape[1] / RATE, abs=0.4)
    assert told_s - john.end_s < 0.6
    for size in (7919, len(STREAM[0])):
        assert [each for each, _ in listened(household, STREAM, size)] == [
            each for each, _ in found
        ]


def test_a_block_of_the_wrong_shape_is_refused(household):
    with pytest.raises(farfield.FarfieldError, match=r"\(4, samples\)"):
        household.listener(4, RATE).feed(np.zeros((160, 3)))


@pytest.mark.parametrize("person", [False, True])
def test_the_devices_own_loudspeaker_is_not_a_person(person):
    array, centre = farfield.load_array("respeaker-usb"), np.array([2.6, 2.2, 1])
    places = [centre + np.array([0.1, 0.1, -0.1]), centre + 1.2 * unit_vectors(250, 10)]
    own, far = farfield.Room((5.5, 4.6, 2.7), 0.4).responses(places, centre + array.positions, RATE)
    played = voice("cori", 6)
    echo = play(np.tanh(3 * np.roll(played, 150)), own)  # late, and a little distorted
    speech = play(voice("john", 6), far)
    heard = echo + person * speech * echo.std() / speech.std()
    heard += np.random.default_rng(0).normal(0, 1e-3 * echo.std(), heard.shape)
    stream = np.vstack([heard[0], heard, played])
    recognizer = farfield.Recognizer(array=array, enroll=EXAMPLES / "people")
    for talkers in (
        [t for each, _ in listened(recognizer, stream, RATE) for t in each.talkers],
        recognizer.identify(stream, RATE).talkers,
    ):
        assert bool(talkers) == person
        assert all(t.speaker != "cori" and degrees_off(t.azimuth_deg, 250) < 15 for t in talkers)


@pytest.mark.parametrize("ending", ["input closed", "Ctrl-C", "output closed"])
def test_the_command_ends_cleanly(ending, tmp_path):
    options = ["--rate=16000", "--array=respeaker-4", "--enroll", EXAMPLES / "people", "--json"]
    command = [sys.executable, "-m", "farfield", "listen", "-", *options]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, preexec_fn=heed_ctrl_c) as process:
        data = (STREAM.T * 32767).astype("<i2").tobytes()
        process.stdin.write(data[: 9 * RATE * 8 + 3])
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["talkers"][0]["speaker"] == "john"
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.wait(60)
        elif ending == "output closed":
            process.stdout.close()
        _, errors = process.communicate(b"" if ending == "Ctrl-C" else data[9 * RATE * 8 + 3 :], 60)
    assert (process.returncode, errors) == (0, b"")


@pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs PulseAudio for a virtual device")
def test_a_virtual_sound_device_is_heard(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    sink = "module-null-sink sink_name=room channels=2 rate=16000 norewinds=1"
    server = ["pulseaudio", "-n", "--exit-idle-time=-1", "-L", "module-native-protocol-unix"]
    listen = [sys.executable, "-m", "farfield", "listen", "pulse", "--channels=2", "--rate=16000"]
    with ExitStack() as running:

        def start(*command):
            process = running.enter_context(
                subprocess.Popen(
                    command, env=environment, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c
                )
            )
            running.callback(process.kill)
            return process

        def wait_for(kind):
            for _ in range(300):
                if start("pactl", "list", "short", kind).stdout.read():
                    return
                time.sleep(0.1)
            pytest.fail(f"PulseAudio has no {kind}")

        start(*server, "-L", sink)
        wait_for("sinks")
        listener = start(*listen, "--enroll", EXAMPLES / "people", "--json")
        wait_for("source-outputs")
        soundfile.write(tmp_path / "said.wav", example("kitchen")[:2].T, RATE)
        start("paplay", tmp_path / "said.wav").wait(30)
        time.sleep(1.5)
        listener.send_signal(signal.SIGINT)
        answers = [json.loads(line) for line in listener.communicate(timeout=30)[0].splitlines()]
    assert listener.returncode == 0
    assert "john" in [talker["speaker"] for each in answers for talker in each["talkers"]]


def test_falling_behind_a_device_is_said(caplog):
    waiting = queue.SimpleQueue()
    for lost in [False] * 100 + [True]:
        waiting.put((None if lost else np.ones((1, 4)), lost))
    blocks = list(islice(Device("usb", 0, 1, RATE)._delivered(waiting, np.zeros((1, 4))), 101))
    assert [block.any() for block in blocks[-2:]] == [True, False]
    assert ["behind usb" in caplog.messages[0], "was lost" in caplog.messages[1]] == [True, True]


def test_one_microphone_among_idle_inputs_is_heard():
    stream = np.vstack([STREAM[:1], np.random.default_rng(0).normal(0, 1e-5, (3, len(STREAM[0])))])
    assert len(listened(farfield.Recognizer(), stream, RATE)) == 2
