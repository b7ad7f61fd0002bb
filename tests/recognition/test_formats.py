"""Each folder of tests/formats holds a model and a gallery as that format stored them.

They are never made again: later versions must open them and give the answers in answers.json.
"""

import json
import shutil
from pathlib import Path

import pytest
from support import EXAMPLES

import farfield
from farfield.recognition import gallery, model

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize("folder", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)
def test_stored_galleries_and_models_open_whole(folder, tmp_path):
    answers = json.loads((folder / "answers.json").read_text("utf-8"))
    people = shutil.copy(folder / "gallery.sqlite", tmp_path)
    assert [
        [each.speaker, each.recordings] for each in farfield.Gallery(people).speakers()
    ] == answers["speakers"]
    recognizer = farfield.Recognizer(folder / "model", gallery=people)
    for name, score in answers["scores"].items():
        (talker,) = recognizer.verify(name, EXAMPLES / "people/john.flac").talkers
        assert talker.score == pytest.approx(score, abs=0.05)
    # Another model has only the stored audio to go by.
    assert (
        farfield.Recognizer("bundled", gallery=people)
        .identify(EXAMPLES / "people/cori.flac")
        .speaker
        == "Cori Ó"
    )


def test_todays_formats_have_their_fixtures():
    assert (FORMATS / f"{max(gallery.FORMAT, model.FORMAT)}").is_dir()
