"""A pretrained speaker network, run by onnxruntime."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from farfield.errors import FarfieldError, optional
from farfield.types import Real
from farfield.workers import in_worker


def _providers(runtime: Any) -> list[Any]:
    if "CUDAExecutionProvider" not in runtime.get_available_providers():
        return ["CPUExecutionProvider"]
    runtime.preload_dlls()  # CUDA's libraries, where pip installed them
    # By default every convolution is timed again for each new length of speech.
    cuda = {"cudnn_conv_algo_search": "HEURISTIC"}
    return [("CUDAExecutionProvider", cuda), "CPUExecutionProvider"]


@lru_cache(maxsize=2)
def _session(path: Path, changed_ns: int, one_thread: bool) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home from its import on
    runtime = optional("onnxruntime", extra="onnx", purpose=f"running {path}")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = int(one_thread)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        with redirect_stdout(sys.stderr):  # it prints why a GPU cannot be used
            return runtime.InferenceSession(path, options, providers=_providers(runtime))
    except Exception as error:  # onnxruntime's errors share no base class of their own
        raise FarfieldError(f"{path}: not an ONNX model that can be loaded ({error})") from error


@dataclass(frozen=True)
class Network:
    """Takes (1, frames, bands) features to a (1, dims) embedding. Each process loads it once."""

    path: Path

    @property
    def _loaded(self) -> Any:
        return _session(self.path, self.path.stat().st_mtime_ns, in_worker.get())

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._loaded.get_modelmeta().custom_metadata_map)

    @property
    def inputs(self) -> dict[str, list[Any]]:
        """Each input's shape."""
        return {each.name: each.shape for each in self._loaded.get_inputs()}

    @property
    def outputs(self) -> list[str]:
        return [each.name for each in self._loaded.get_outputs()]

    def __call__(self, features: Real) -> Real:
        session = self._loaded
        feed = {session.get_inputs()[0].name: features[None].astype(np.float32, copy=False)}
        try:
            embedding = session.run(None, feed)[-1].ravel()
        except Exception as error:
            raise FarfieldError(
                f"{self.path} fails on {features.shape} features: {error}"
            ) from error
        if not np.isfinite(embedding).all():
            raise FarfieldError(f"{self.path} gave an embedding that is not finite")
        return embedding
