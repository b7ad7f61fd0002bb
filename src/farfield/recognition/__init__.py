"""Models, galleries, and naming the people in a recording."""

from farfield.recognition.enhancement import enhance
from farfield.recognition.gallery import Gallery, Speaker
from farfield.recognition.model import Model
from farfield.recognition.recognizer import Recognizer
from farfield.recognition.roster import Result, Talker
from farfield.recognition.scoring import embed, score

__all__ = [
    "Gallery",
    "Model",
    "Recognizer",
    "Result",
    "Speaker",
    "Talker",
    "embed",
    "enhance",
    "score",
]
