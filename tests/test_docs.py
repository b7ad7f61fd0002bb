"""Every `sh` and `python` block of the manual runs, in order, beside a copy of the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    found = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [(kind, code) for kind, code in found if "-m venv" not in code]  # .ci/run runs those


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path)}
    for kind, code in blocks(page):
        command = ["bash", "-eo", "pipefail"] if kind == "sh" else [sys.executable]
        done = subprocess.run(
            [*command, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 20
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_command_and_public_name(run):
    import farfield

    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    commands = re.findall(r"^  (\w+) ", run("--help").out.partition("Commands:")[2], re.M)
    assert len(commands) > 10
    assert [name for name in commands + farfield.__all__ if f"`{name}" not in reference] == []
