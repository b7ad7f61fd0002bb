import numpy as np
from nara_wpe.wpe import wpe_v8
from support import RATE, error_db, example, from_direction, voice

from farfield import load_array
from farfield.audio import Stft
from farfield.frontend import wpe

STFT = Stft(512, 128)


def kept_db(spectra, **options):
    return 10 * np.log10((abs(wpe(spectra, **options)) ** 2).sum() / (abs(spectra) ** 2).sum())


def test_it_equals_nara_wpe():
    spectra = STFT.forward(example("stranger"))[::4]
    theirs = wpe_v8(spectra.astype(complex), taps=10, delay=3, iterations=3)
    assert error_db(spectra, theirs) > -15
    assert error_db(wpe(spectra), theirs) < -35


def test_short_and_clean_input_keep_their_speech(rng):
    clean = from_direction(voice("john", 3), load_array("ami"), 30)
    assert abs(kept_db(STFT.forward(clean))) < 2
    short = clean[:, RATE // 2 : RATE] + 1e-3 * rng.standard_normal((8, RATE // 2))
    assert abs(kept_db(STFT.forward(short))) < 2


def test_digital_silence_leaves_what_follows_alone():
    heard = example("stranger")
    plain = wpe(STFT.forward(heard))[..., 20:400]
    after = wpe(STFT.forward(np.pad(heard, [(0, 0), (128 * 500, 0)])))[..., 520:900]
    assert error_db(after, plain) < -20
