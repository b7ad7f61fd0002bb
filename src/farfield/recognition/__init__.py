"""Models, galleries, and naming the people in a recording."""

from farfield.recognition.enhancement import enhance
from farfield.recognition.gallery import Gallery, Speaker
from farfield.recognition.listening import Listener, Spoken
from farfield.recognition.model import Model
from farfield.recognition.recognizer import Recognizer
from farfield.recognition.roster import Result, Talker
from farfield.recognition.scoring import embed, score, score_heard
from farfield.recognition.voiceprints import Heard, Voiceprint, heard_in

__all__ = [
    "Gallery",
    "Heard",
    "Listener",
    "Model",
    "Recognizer",
    "Result",
    "Speaker",
    "Spoken",
    "Talker",
    "Voiceprint",
    "embed",
    "enhance",
    "heard_in",
    "score",
    "score_heard",
]
