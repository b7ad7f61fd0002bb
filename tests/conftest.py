import json
import os
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import soundfile
from support import EXAMPLES, RATE, example

import farfield
from farfield.audio import resample
from farfield.cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "data" / name)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def household():
    return farfield.Recognizer(enroll=EXAMPLES / "people", array="respeaker-4")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Ten speakers, made by playing the two example voices at five speeds."""
    root = tmp_path_factory.mktemp("corpus")
    for name in ("cori", "john"):
        for speed in (80, 90, 100, 112, 125):
            speech = resample(example(f"people/{name}"), RATE * speed / 100, RATE)
            for index, piece in enumerate(np.array_split(speech, 3)):
                path = root / f"{name}{speed}" / f"session{index}" / "take.flac"
                path.parent.mkdir(parents=True)
                soundfile.write(path, piece, RATE)
    return root


@pytest.fixture
def network(tmp_path):
    """Builds a small ONNX network: the mean over time of a random rectified layer."""
    from onnx import TensorProto, helper, numpy_helper, save

    weights = np.random.default_rng(0).standard_normal((80, 32)).astype(np.float32)

    def build(name="net.onnx", names=("feats", "embs"), **metadata):
        nodes = [
            helper.make_node("MatMul", [names[0], "w"], ["h"]),
            helper.make_node("Relu", ["h"], ["r"]),
            helper.make_node("ReduceMean", ["r"], [names[1]], axes=[1], keepdims=0),
        ]
        ends = [
            [helper.make_tensor_value_info(end, TensorProto.FLOAT, shape)]
            for end, shape in zip(names, (["B", "T", 80], ["B", 32]))
        ]
        graph = helper.make_graph(nodes, "net", *ends, [numpy_helper.from_array(weights, "w")])
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        helper.set_model_props(model, metadata)
        save(model, tmp_path / name)
        return tmp_path / name

    build.weights = weights
    return build


@dataclass
class Outcome:
    status: int
    out: str
    messages: list[str]

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(monkeypatch, capsys, caplog, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        caplog.clear()
        monkeypatch.setattr(sys, "argv", ["farfield", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code or 0, capsys.readouterr().out, list(caplog.messages))

    return run
