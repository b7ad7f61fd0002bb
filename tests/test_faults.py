"""Kills and full disks. FARFIELD_KILLS sets how often each command is killed."""

import os
import resource
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES

import farfield

KILLS = int(os.environ.get("FARFIELD_KILLS", 3))
JOHN, CORI = EXAMPLES / "people/john.flac", EXAMPLES / "people/cori.flac"
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(params=["enroll", "train", "adapt", "simulate"])
def command(request, corpus, network, run):
    run("enroll", "cori", CORI, "--end", 4, "--gallery", "before")
    small = [
        "--preset",
        "quick",
        "--components",
        8,
        "--plda-sees",
        "clean",
        "--calibration-sees",
        "clean",
    ]
    return [request.param, "--jobs", 1] + {
        "enroll": ["john", JOHN, JOHN, "--gallery", "out"],
        "train": [corpus, "-o", "out", *small],
        "adapt": [corpus, "-o", "out", "--views", "clean", "--model", "bundled"],
        "simulate": [corpus / "john100", "-o", "out", "--array", "kinect"],
    }[request.param]


def forked(work):
    """A copy of this process, which has its libraries loaded, so that a kill hits the work."""
    if not (child := os.fork()):
        status = 70
        try:
            status = work()
        finally:
            os._exit(status)
    return child


def reset(command):
    shutil.rmtree("out", ignore_errors=True)
    if command[0] == "enroll":
        shutil.copy("before", "out")


def stored(command):
    if command[0] == "enroll":
        return farfield.Gallery("out").speakers()
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def test_a_kill_leaves_the_old_state_or_the_whole_new_one(command, run):
    reset(command)
    before, start = stored(command), time.monotonic()
    assert run(*command).status == 0
    whole, seconds = stored(command), time.monotonic() - start
    assert whole != before
    for moment in np.random.default_rng(0).uniform(0, 1.1 * seconds, KILLS):
        reset(command)
        child = forked(lambda: run(*command).status)
        time.sleep(moment)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        assert stored(command) in (before, whole)
    reset(command)
    assert run(*command).status == 0
    assert stored(command) == whole


@pytest.mark.parametrize("room", [2_000, 60_000])
def test_a_full_disk_is_an_error_that_loses_nothing(command, run, room):
    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        return run(*command).status

    reset(command)
    before = stored(command)
    assert os.waitstatus_to_exitcode(os.waitpid(forked(with_little_room), 0)[1]) == 2
    assert stored(command) == before
    assert not list(Path().rglob(".farfield-*"))
