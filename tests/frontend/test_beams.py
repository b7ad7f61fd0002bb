import numpy as np
import pytest
from support import RATE, degrees_off, delayed, error_db, from_direction, voice

from farfield import FarfieldError, FrontEnd, Recording, load_array
from farfield.features import detect_speech
from farfield.frontend.beamformers import delay_and_sum, mvdr_weights, souden_weights
from farfield.frontend.mixture import Snapshots
from farfield.frontend.stages import STAGES
from farfield.geometry import plane_wave_delays_s, steering_vectors, unit_vectors
from farfield.rooms import NOISES, at_level, diffuse_noise, make_scene, play

CIRCLE = load_array("ami")


def voices(front_end, samples, array=CIRCLE):
    return next(FrontEnd.parse(front_end).hear(Recording.open(samples, RATE), array)).voices


def split_db(output, source):
    """The gain on a source, and what else is left, after fitting a short filter to it."""
    from scipy.signal import csd, welch

    cross, own = csd(source, output, nperseg=1024)[1], welch(source, nperseg=1024)[1]
    kept, total = (abs(cross) ** 2 / own).sum(), welch(output, nperseg=1024)[1].sum()
    return 10 * np.log10(kept / own.sum()), 10 * np.log10((total - kept) / kept)


def test_mvdr_keeps_the_talker_and_nulls_an_interferer():
    delays = plane_wave_delays_s(CIRCLE.positions, unit_vectors([30, 150]))
    talker, other = steering_vectors(delays, np.linspace(300, 4000, 40)).transpose(1, 0, 2)
    speech, noise = (v[..., None] * v[:, None].conj() for v in (talker, other))
    for weights in (mvdr_weights(talker, noise), souden_weights(speech, noise)):
        assert np.allclose(abs(np.vecdot(weights, talker)), 1, atol=1e-3)
        assert abs(np.vecdot(weights, other)).max() < 0.03


def test_delay_and_sum_aligns_planted_delays_and_averages_noise_away(rng):
    talker, delays = rng.standard_normal(3 * RATE), np.r_[0, rng.uniform(-2e-3, 2e-3, 7)]
    heard = delayed(talker, delays) + 0.5 * rng.standard_normal((8, 3 * RATE), np.float32)
    for known in (None, delays):
        assert error_db(delay_and_sum(heard, RATE, delays_s=known), talker) == pytest.approx(
            -15, abs=0.7
        )


@pytest.mark.parametrize(
    ("front_end", "gain_db"),
    [("delay-and-sum@30", 2), ("mvdr", 15), ("mvdr-mask", 15), ("gsc", 9), ("separate", 15)],
)
def test_each_beam_keeps_a_talker_and_removes_a_fan(rng, front_end, gain_db):
    talker = np.pad(voice("cori", 4), RATE)
    fan = at_level(rng.standard_normal(len(talker), np.float32), talker, 5)
    heard = from_direction(talker, CIRCLE, 30) + from_direction(fan, CIRCLE, 150)
    heard += at_level(rng.standard_normal(heard.shape, np.float32), talker, 35)
    (found,) = voices(front_end, heard)
    kept_db, rest_db = split_db(found.signal, talker)
    assert abs(kept_db) < 2
    assert rest_db < -5 - gain_db
    assert degrees_off(found.bearing.azimuth_deg, 30) < 5


def test_the_diffuse_beam_beats_delay_and_sum_in_diffuse_noise(rng):
    talker = voice("john")
    heard = from_direction(talker, CIRCLE, 30)
    heard += at_level(diffuse_noise(CIRCLE.positions, len(talker), RATE, rng), talker, 0)
    (kept_db, rest_db), (_, plain_db) = (
        split_db(voices(f"{name}@30", heard)[0].signal, talker)
        for name in ("mvdr-diffuse", "delay-and-sum")
    )
    assert abs(kept_db) < 1
    assert rest_db < plain_db - 3


@pytest.mark.parametrize("array", [CIRCLE, None])
def test_auto_gives_each_of_two_talkers_their_own_signal(rng, array):
    talkers = [voice("cori"), at_level(voice("john", start=4), voice("cori"), 0)]
    heard = sum(from_direction(talker, CIRCLE, at) for talker, at in zip(talkers, (30, 150)))
    found = voices("auto", heard + at_level(rng.standard_normal(heard.shape), heard, 30), array)
    assert len(found) == 2
    for talker in talkers:
        assert min(split_db(each.signal, talker)[1] for each in found) < -8


@pytest.mark.parametrize("kind", NOISES)
def test_auto_follows_speech_and_not_a_louder_noise(rng, kind):
    noise = at_level(NOISES[kind](5 * RATE, RATE, rng), voice("john"), -3)
    heard = from_direction(voice("john"), CIRCLE, 250) + from_direction(noise, CIRCLE, 100)
    (found,) = voices("auto", heard + at_level(rng.standard_normal(heard.shape), heard, 30))
    assert degrees_off(found.bearing.azimuth_deg, 250) < 10


@pytest.mark.parametrize(("room", "name"), [("room", "cori"), ("hall", "john")])
def test_in_a_silent_room_auto_hears_one_talker_and_better_than_one_microphone(rng, room, name):
    scene, talker = make_scene(room, None, rng), voice(name, 4, 1)
    heard = play(talker, scene.responses(RATE)[0])
    (found,) = voices("auto", heard, load_array("wall"))
    bands = [detect_speech(each).power.ravel() ** 0.2 for each in (talker, found.signal, heard[0])]
    _, ours, one = np.corrcoef(bands)[0]
    assert 1 - ours < 0.7 * (1 - one)


@pytest.mark.parametrize(("level", "coherence"), [(1e-3, 0), (0.3, 1)])
def test_a_faint_sound_in_the_pauses_has_no_direction_and_a_real_noise_keeps_its(level, coherence):
    paused = np.arange(100) < 30
    spectra = np.tile(np.where(paused, level, 1), (1, 2, 1)).astype(np.complex64)
    ((pauses,),) = Snapshots(spectra).covariances(paused[None, None].astype(np.float32))
    assert abs(pauses[0, 1] / pauses[0, 0]) == pytest.approx(coherence, abs=0.01)


@pytest.mark.parametrize("front_end", [*STAGES, "channel:1", "wpe+mvdr"])
def test_every_front_end_takes_mono_silence_and_a_scrap(front_end):
    array = load_array("wall" if front_end.startswith("linear") else "respeaker-4")
    sound = np.stack([np.roll(voice("john", 1), lag) for lag in range(len(array))])
    for samples in (sound[0], 0 * sound, sound[:, :100], sound[:, 8000:10_000]):
        signal = voices(front_end, samples, array)[0].signal
        assert signal.shape == samples.shape[-1:]
        assert np.isfinite(signal).all()


def test_a_misspelt_front_end_lists_the_right_ones():
    with pytest.raises(FarfieldError, match=r"'mvrd'.*mvdr"):
        FrontEnd.parse("wpe+mvrd")
