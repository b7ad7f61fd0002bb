import numpy as np
import pytest
import soundfile
from support import SHARED

from farfield import measure_response

RATE = 48_000
needs_data = pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")


def decay(rng, rt60_s, noise_db):
    time = np.arange(3 * RATE) / RATE
    response = np.r_[np.zeros(5000), rng.choice([-1, 1], len(time)) * 10 ** (-3 * time / rt60_s)]
    return response + 10 ** (noise_db / 20) * rng.standard_normal(len(response))


@pytest.mark.parametrize("noise_db", [-200, -50])
@pytest.mark.parametrize("rt60_s", [0.4, 1.5])
def test_an_exponential_decay_gives_the_closed_forms(rng, rt60_s, noise_db):
    found = measure_response(decay(rng, rt60_s, noise_db), RATE)
    late = 10 ** (-6 * np.array([0.05, 0.08]) / rt60_s)
    assert [found.t20_s, found.t30_s, found.edt_s] == pytest.approx([rt60_s] * 3, rel=0.02)
    assert [found.c50_db, found.c80_db] == pytest.approx(10 * np.log10(1 / late - 1), abs=0.1)
    assert found.d50 == pytest.approx(1 - late[0], abs=0.005)
    assert found.bands[2000].t30_s == pytest.approx(rt60_s, rel=0.07)

    def index(hertz):
        kept = 1 / np.hypot(1, 2 * np.pi * hertz * rt60_s / 13.8)
        return np.mean((np.clip(10 * np.log10(kept / (1 - kept)), -15, 15) + 15) / 30)

    assert found.sti == pytest.approx(index(0.63 * 2 ** (np.arange(14) / 3)), abs=0.02)
    # Nine values from two narrow bands scatter with the draw, so several draws are averaged.
    rasti = np.mean([measure_response(decay(rng, rt60_s, noise_db), RATE).rasti for _ in range(5)])
    assert rasti == pytest.approx(index(0.7 * 2 ** (np.arange(9) / 2)), abs=0.03)
    assert found.rasti_class == {0.4: "excellent", 1.5: "fair"}[rt60_s]


def test_a_decay_that_noise_cuts_short_gives_no_number(rng):
    found = measure_response(decay(rng, 0.5, -38), RATE)
    assert found.t30_s is None
    assert found.t20_s == pytest.approx(0.5, rel=0.05)


@needs_data
def test_measured_rooms_give_their_published_values():
    folder = SHARED / "formats/room_parameters"
    living = measure_response(*soundfile.read(folder / "living_room_1.wav")).bands
    clarity = [18.5, 23.1, 27.0, 31.7, 35.5, 36.8, 33.5, 36.1]
    assert [band.c80_db for band in living.values()] == pytest.approx(clarity, abs=1.2)
    # Below 500 Hz the published times are of a curve that the noise has bent.
    sports = measure_response(*soundfile.read(folder / "ir_sportscentre_omni.wav")).bands
    times = [sports[centre].t30_s for centre in (500, 1000, 2000, 4000)]
    assert times == pytest.approx([6.80, 6.52, 4.80, 4.09], rel=0.04)


@needs_data
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("centre", [125, 500, 2000])
def test_a_measured_room_agrees_with_pyrato(centre):
    import pyfar
    import pyrato

    samples, rate = soundfile.read(SHARED / "formats/room_parameters/ir_sportscentre_omni.wav")
    edges = [centre / 2**0.5, centre * 2**0.5]
    band = pyfar.dsp.filter.butterworth(pyfar.Signal(samples, rate), 4, edges, "bandpass")
    curve = pyrato.edc.energy_decay_curve_chu_lundeby(band, centre)
    ours = measure_response(samples, rate).bands[centre]
    theirs = pyrato.parameters.reverberation_time_linear_regression(curve, "T30")
    assert ours.t30_s == pytest.approx(theirs.item(), rel=0.05)
    assert ours.c80_db == pytest.approx(pyrato.parameters.clarity(curve, 80).item(), abs=0.5)
