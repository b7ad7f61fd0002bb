import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES

import farfield
from farfield.audio import write_audio

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NAME = "<script>alert(1)</script>$x^$"


@pytest.fixture
def report(run, rng):
    pairs = [
        (a, f"{room}/{b}")
        for a in (NAME, "b", "c")
        for b in (NAME, "b", "c")
        for room in ("hall", "<i>")
    ]
    same = [test.endswith("/" + name) for name, test in pairs]
    Path("trials").write_text(
        "".join(f"{a} {b} {'non' * (not s)}target\n" for (a, b), s in zip(pairs, same))
    )
    for file in ("good", "_$bad^$<b>"):
        scores = rng.normal(np.multiply(same, 9 * (file == "good")))
        Path(file).write_text("".join(f"{a} {b} {score}\n" for (a, b), score in zip(pairs, scores)))
    options = ["--report", "report.html", "--figures", "figures", "--figure-format", "pdf"]
    assert run("evaluate", "trials", "good", "_$bad^$<b>", *options).status == 0
    return Path("report.html").absolute()


def test_the_report_has_every_part_and_keeps_names_as_text(report, run):
    page = report.read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<td>hall</td><td>good</td><td>0.00 (0.0 to 50.0)</td>" in page
    assert page.count("<img") == len(list(Path("figures").glob("*.pdf"))) == 4
    assert run("evaluate", "trials", "good", "--report", "good").status == 2


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_shows_it_with_no_errors_and_no_requests(report):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    events = []
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=CHROMIUM, args=quiet) as browser,
    ):
        page = browser.new_page(viewport={"width": 390, "height": 800})
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda sent: sent.url.startswith("data:") or events.append(sent.url))
        page.goto(report.as_uri())
        assert NAME in page.inner_text("body")
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert events == [report.as_uri()]


def test_the_papers_recipe_runs_at_its_quick_size_and_keeps_its_stages(corpus, tmp_path):
    geometry = {
        "room_m": [4, 4, 3],
        "source_m": [1, 1, 1],
        "mics_m": [[2, 3, 1], [3, 2, 1.5], [2.2, 2, 1], [3, 3.1, 2]],
    }
    responses = farfield.Room((4, 4, 3), 0.3).responses((1, 1, 1), geometry["mics_m"], 16_000)[0]
    write_audio(tmp_path / "room/responses.wav", responses, 16_000)
    (tmp_path / "room/geometry.json").write_text(json.dumps(geometry))
    command = [
        sys.executable,
        EXAMPLES.parent / "recipes/papers",
        "--quick",
        "--jobs",
        "1",
        "-o",
        tmp_path,
    ]
    command += ["--train", corpus, "--test", corpus, "--measured", tmp_path / "room"]
    subprocess.run(command, check=True, capture_output=True)
    claims = (tmp_path / "claims.md").read_text("utf-8")
    for source in ("Thesis 5.2", "Thesis 6.3", "Thesis 7.2", "Thesis 8.2", "Jin, measured room"):
        assert f"| {source}" in claims
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") > 10

    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/output.pkl")}
    subprocess.run([*command, "--only", "jin"], check=True, capture_output=True)
    assert (
        stamps
        == {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/output.pkl")}
        != {}
    )
