"""Who is speaking, and from where, when the microphones are far away."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farfield.audio import Recording
    from farfield.errors import FarfieldError
    from farfield.frontend import FrontEnd, locate
    from farfield.geometry import MicArray, load_array
    from farfield.metrics import evaluate
    from farfield.recognition import Gallery, Model, Recognizer, embed, enhance, score
    from farfield.rooms import Room, measure_response
    from farfield.training import Simulation, TrainingSettings, adapt, simulate, train
    from farfield.workers import Workers

# Names load on first use, so that importing farfield, and `farfield --help`, cost nothing.
_HOMES = {
    "audio": ["Recording"],
    "errors": ["FarfieldError"],
    "frontend": ["FrontEnd", "locate"],
    "geometry": ["MicArray", "load_array"],
    "metrics": ["evaluate"],
    "recognition": ["Gallery", "Model", "Recognizer", "embed", "enhance", "score"],
    "rooms": ["Room", "measure_response"],
    "training": ["Simulation", "TrainingSettings", "adapt", "simulate", "train"],
    "workers": ["Workers"],
}
__all__ = [
    "FarfieldError",
    "FrontEnd",
    "Gallery",
    "MicArray",
    "Model",
    "Recognizer",
    "Recording",
    "Room",
    "Simulation",
    "TrainingSettings",
    "Workers",
    "adapt",
    "embed",
    "enhance",
    "evaluate",
    "load_array",
    "locate",
    "measure_response",
    "score",
    "simulate",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"farfield.{home}"), name)
    if not name.startswith("_") and find_spec(f"farfield.{name}"):
        return import_module(f"farfield.{name}")
    raise AttributeError(f"module 'farfield' has no attribute '{name}'")
