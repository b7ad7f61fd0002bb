"""From a corpus to a model, or to a simulated corpus."""

from farfield.training.adaptation import adapt
from farfield.training.pipeline import train
from farfield.training.settings import PRESETS, Sampling, TrainingSettings
from farfield.training.simulation import Simulation, simulate

__all__ = ["PRESETS", "Sampling", "Simulation", "TrainingSettings", "adapt", "simulate", "train"]
