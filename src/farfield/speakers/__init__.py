"""Speaker models. Arrays go in and arrays come out."""

from farfield.speakers.backend import Backend, Side
from farfield.speakers.calibration import Calibration, ImpostorTail
from farfield.speakers.gmm import Gmm, GmmStatistics, fit_gmm, update_gmm
from farfield.speakers.ivector import IvectorStatistics, TotalVariability, update_total_variability
from farfield.speakers.mixtures import Combination, MixtureBackend
from farfield.speakers.plda import Plda, fit_plda
from farfield.speakers.projection import Projection, SpeakerStatistics

AnyBackend = Backend | MixtureBackend

__all__ = [
    "AnyBackend",
    "Backend",
    "Calibration",
    "Combination",
    "Gmm",
    "GmmStatistics",
    "ImpostorTail",
    "IvectorStatistics",
    "MixtureBackend",
    "Plda",
    "Projection",
    "Side",
    "SpeakerStatistics",
    "TotalVariability",
    "fit_gmm",
    "fit_plda",
    "update_gmm",
    "update_total_variability",
]
