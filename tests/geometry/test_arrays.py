import numpy as np
import pytest

from farfield import FarfieldError, load_array
from farfield.geometry import beam_pattern_db, plane_wave_delays_s, unit_vectors

SQUARE = [[0.05, 0, 0], [0, 0.05, 0], [-0.05, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "0.05 0 0\n0 0.05 0\n-0.05 0 0",
        "\ufeff# my array\r\n0.05, 0\r\n\r\n0, 0.05\r\n-0.05, 0 # last\r\n",
        "x;y;z\n0,05;0;0\n0;0,05;0\n-0,05;0;0",
        "name,y (mm),x (mm)\na,0,50\nb,50,0\nc,0,-50",
        '{"mics": [[0.05, 0], [0, 0.05], [-0.05, 0]]}',
        '<MicArray><pos x="0.05" y="0" z="0"/><pos x="0" y="0.05 " z="0"/>'
        '<pos x="-0.05" y="0" z="0"/></MicArray>',
    ],
)
def test_geometry_files_as_people_write_them(tmp_path, text):
    (tmp_path / "array").write_text(text, encoding="utf-8")
    assert np.allclose(load_array(tmp_path / "array").positions, SQUARE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("32 0\n0 32\n-32 0", "millimetres"),
        ("3.2 0\n0 3.2\n-3.2 0", "centimetres"),
        ("-3 0\n-1 0\n1 0\n3 0", "centimetres"),
        ("0 0 0\n0.1 0\n", "line 2"),
        ("0 0\n0 0", "same place"),
    ],
)
def test_bad_geometry_names_its_cause(tmp_path, text, cause):
    (tmp_path / "array").write_text(text)
    with pytest.raises(FarfieldError, match=cause):
        load_array(tmp_path / "array")


def test_the_microphone_nearer_the_source_has_the_smaller_delay():
    delays = plane_wave_delays_s(np.array([[0.343, 0, 0], [-0.343, 0, 0]]), unit_vectors(0))
    assert delays == pytest.approx([-1e-3, 1e-3])


def test_presets_rotate_and_mirror():
    assert np.allclose(load_array("ami,rotate=90").positions[0], [0, 0.1, 0])
    assert np.allclose(load_array("ami,rotate=90,mirror").positions[0], [0, -0.1, 0])


def test_a_preset_picks_its_microphones_from_the_stream():
    array = load_array("respeaker-usb")
    assert list(array.place(6, range(6), "a.wav")) == [1, 2, 3, 4]
    assert list(array.place(4, range(4), "a.wav")) == [0, 1, 2, 3]
    with pytest.raises(FarfieldError, match=r"has 5 channels.*4 or 6"):
        array.place(5, range(5), "a.wav")


def test_a_pair_half_a_wave_apart_has_a_null_along_its_axis():
    pair = load_array(np.array([[0, 0], [0.1, 0]]))
    gains = beam_pattern_db(
        pair.positions, unit_vectors(90), unit_vectors([90, 0]), pair.aliasing_hz
    )
    assert pair.aliasing_hz == pytest.approx(1715)
    assert gains[0] == pytest.approx(0, abs=1e-4)
    assert gains[1] < -60


def test_a_broken_cell_is_not_a_comment(tmp_path):
    (tmp_path / "array.csv").write_text("x,y,z\n#DIV/0!,0,0\n0.1,0,0\n0,0.1,0\n")
    with pytest.raises(FarfieldError, match="line 2"):
        load_array(tmp_path / "array.csv")
