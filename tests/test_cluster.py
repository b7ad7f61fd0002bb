import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import farfield
from farfield.training import PRESETS


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback: its address, and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
    commands = [[*dask, "scheduler", "--port", str(port), *local], worker, worker]
    processes = [
        subprocess.Popen(each, cwd=tmp_path, stderr=subprocess.DEVNULL) for each in commands
    ]
    while farfield.Workers(scheduler=address).count < 2:
        time.sleep(0.1)
    yield address, processes[1:]
    farfield.workers._client(address).close()
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_local_result_though_a_worker_dies_in_mid_pass(
    cluster, corpus, run, tmp_path
):
    (address, (victim, _)), killed = cluster, []

    def kill_during_a_pass(results, label, total):
        for result in results:
            if label == "Features" and not killed:
                killed.append(os.kill(victim.pid, signal.SIGKILL))
            yield result

    settings = replace(PRESETS["quick"], components=8, ivector_dims=10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("farfield.training.examples._SHARD_UTTERANCES", 3)
        farfield.train(
            corpus, "far", settings, workers=farfield.Workers(None, kill_during_a_pass, address)
        )
        farfield.train(corpus, "near", settings, workers=farfield.Workers(1))
    assert victim.wait(10) == -signal.SIGKILL

    names = farfield.corpora.load_corpus(corpus).ids[::4]
    (tmp_path / "trials").write_text("".join(f"{a} {b}\n" for a in names for b in names))
    for place, how in [("far", ["--scheduler", address]), ("near", ["--jobs", 1])]:
        sides = ["--enroll", corpus, "--test", corpus, "--model", place]
        assert run("score", "trials", *sides, "-o", f"{place}.txt", *how).status == 0
        assert run("embed", corpus, "--model", place, "-o", f"{place}.npz", *how).status == 0
        assert (
            run(
                "simulate", corpus / "john100", "--array", "kinect", "-o", f"{place}-rooms", *how
            ).status
            == 0
        )
    assert np.loadtxt("far.txt", usecols=2) == pytest.approx(
        np.loadtxt("near.txt", usecols=2), abs=1e-3
    )
    assert np.load("far.npz")["embeddings"] == pytest.approx(
        np.load("near.npz")["embeddings"], abs=1e-4
    )
    far, near = (
        [path.read_bytes() for path in sorted(tmp_path.glob(f"{p}-rooms/*/*"))]
        for p in ("far", "near")
    )
    assert far == near != []


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("farfield.workers._PATIENCE_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(farfield.FarfieldError, match=address):
            list(farfield.Workers(scheduler=address).map(abs, [1]))
