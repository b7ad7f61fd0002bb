"""From microphones to talkers: channel health, dereverberation, beams and separation."""

from farfield.frontend.chain import FrontEnd, Stretch, Voice
from farfield.frontend.checking import check_channels
from farfield.frontend.field import RATE
from farfield.frontend.health import Fault, find_faults
from farfield.frontend.locating import Located, Source, locate
from farfield.frontend.wpe import wpe

__all__ = [
    "RATE",
    "Fault",
    "FrontEnd",
    "Located",
    "Source",
    "Stretch",
    "Voice",
    "check_channels",
    "find_faults",
    "locate",
    "wpe",
]
