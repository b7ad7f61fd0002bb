import os
import subprocess
import sys

import numpy as np
import pytest
from support import RATE, kaldi_features, voice

from farfield import FarfieldError, Model, Recognizer
from farfield.recognition.hub import download


@pytest.mark.parametrize(
    ("options", "window", "scale"),
    [
        ({}, "hamming", 32768),
        ({"names": ("x", "y"), "framework": "wespeaker"}, "hamming", 32768),
        ({"names": ("x", "embedding"), "framework": "3d-speaker"}, "povey", 1),
    ],
)
def test_each_family_gets_its_own_features(network, options, window, scale):
    signal = voice("cori") * (0.5 / abs(voice("cori")).max())
    features = kaldi_features("Fbank", scale * signal, bands=80, window=window)
    plain = np.maximum((features - features.mean(axis=0)) @ network.weights, 0).mean(axis=0)
    (found,) = Recognizer(network(**options)).hear(signal, RATE).talkers
    assert np.allclose(found.embedding, plain, rtol=1e-3)


def test_an_unknown_network_is_refused_until_it_is_described(network):
    path = network(names=("x", "y"))
    with pytest.raises(FarfieldError, match=r'"family".*net\.json'):
        Model.load(path)
    path.with_suffix(".json").write_text('{"family": "3d-speaker"}')
    assert Model.load(path.parent).embedder.family == "3d-speaker"


def test_a_stored_model_is_the_same_and_damage_is_noticed(tmp_path):
    Model.load().save(tmp_path / "copy")
    assert Model.load(tmp_path / "copy").embedder.fingerprint == Model.load().embedder.fingerprint
    assert sum(file.stat().st_size for file in (tmp_path / "copy").iterdir()) < 15e6
    weights = tmp_path / "copy/weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    with pytest.raises(FarfieldError, match="copy is damaged"):
        Model.load(tmp_path / "copy")
    (tmp_path / "copy/model.json").write_text('{"format": 99}')
    with pytest.raises(FarfieldError, match="upgrade"):
        Model.load(tmp_path / "copy")


def test_a_model_that_cannot_be_fetched_is_an_error(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(FarfieldError, match="cannot be fetched"):
        Model.load("nobody/nothing")


@pytest.mark.skipif("FARFIELD_TEST_HUB" not in os.environ, reason="downloads from the hub")
def test_a_download_works_offline_afterwards(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    name = "Xenova/all-MiniLM-L6-v2:onnx/model_quantized.onnx"
    fetched = download(name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert download(name) == download(name.partition(":")[0]) == fetched
    with pytest.raises(FarfieldError, match="cannot tell which features"):
        Model.load(name)


def test_running_a_network_leaves_no_telemetry(network, tmp_path):
    (home := tmp_path / "home").mkdir()
    code = "import sys, farfield; farfield.Model.load(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, network()], env={"HOME": str(home)}, check=True)
    assert list(home.iterdir()) == []


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_cannot_be_used_leaves_standard_output_clean(network, monkeypatch, capsys):
    runtime = pytest.importorskip("onnxruntime")
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime, "preload_dlls", lambda: print("Failed to load libcudnn"))
    Model.load(network())
    out, err = capsys.readouterr()
    assert out == ""
    assert "libcudnn" in err
