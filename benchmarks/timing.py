"""Timing a call or a process, and printing one row of the table."""

import os
import subprocess
import sys
import time

FARFIELD = [sys.executable, "-m", "farfield"]
HEADER = "| Job | Peer | Peer's time | Ours | Ratio | Check |\n|---|---|---|---|---|---|"


def seconds(call, repeats=3):
    """The best of several runs, which leaves out compiling and cold caches."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def shell(command, cwd=None):
    subprocess.run(command, shell=True, cwd=cwd, check=True, capture_output=True)


def process(*command):
    """Seconds and peak megabytes of a whole process."""
    # Started from a small process, since a child's peak counts what it had before `exec`.
    probe = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    told = subprocess.check_output([sys.executable, "-c", probe, *map(os.fspath, command)]).split()
    return float(told[0]), int(told[1]) / 1024


def row(job, peer, theirs, ours, check=""):
    times = (f"{1000 * t:.3g} ms" if t < 1 else f"{t:.3g} s" for t in (theirs, ours))
    print("|", " | ".join([job, peer, *times, f"{theirs / ours:.1f}×", check]), "|", flush=True)


def note(job, text):
    """A row with no peer."""
    print(f"| {job} | | | | | {text} |", flush=True)
