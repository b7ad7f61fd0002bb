import numpy as np
import pytest

from farfield import FarfieldError
from farfield.corpora import Trials, read_conditions, read_scores, read_trials, write_scores


def written(tmp_path, text, name="list"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "a x target\nb x nontarget\n",
        "1 a x\n0 b x",
        "modelid\tsegmentid\tside\ttargettype\na\tx\ta\ttarget\nb\tx\ta\tnontarget\n",
        "a x tgt\nb x imp\n",
        "\ufeffa,x,Target\r\n\r\nb, x, NONTARGET\r\n,,\r\n",
        'My trials\nlabel;test;enrol\n"1";"x";"a"\n0;x;b\n',
        "# comment\na\tx\ttarget\n  b   x nontarget",
    ],
)
def test_every_form_gives_the_same_trials(tmp_path, text):
    trials = read_trials(written(tmp_path, text))
    assert (trials.enrolments, trials.tests) == (["a", "b"], ["x"])
    assert (trials.rows.tolist(), trials.targets.tolist()) == ([0, 1], [True, False])


def test_two_columns_have_no_labels(tmp_path):
    assert read_trials(written(tmp_path, "a x\nb x\n")).targets is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a x target\nb x\nc x y target\n", "line 2"),
        ("a x target\n\nb x maybe\n", "line 3"),
        ("1 5 0\n0 6 1\n", "first and the last"),
        ("", "empty"),
    ],
)
def test_a_bad_list_names_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(FarfieldError, match=cause):
        read_trials(written(tmp_path, text))


def test_scores_are_matched_by_name(tmp_path):
    trials = read_trials(written(tmp_path, "a x target\nb x nontarget\n"))
    assert read_scores(written(tmp_path, "c;x;9\nb;x;-1,5\na;x;2"), trials).tolist() == [2, -1.5]
    for text, cause in [
        ("a x 1", "no score.*'b x'"),
        ("a x 1\nb x nan", "line 2"),
        ("a x 1\nb x 1\na x 2", "two"),
    ]:
        with pytest.raises(FarfieldError, match=cause):
            read_scores(written(tmp_path, text), trials)


def test_odd_names_survive_a_score_file(tmp_path):
    names = ["Ada L, Jr; PhD", 'say "hi"', "#é<=%s", "a,b"]
    trials = Trials(names, names[::-1], np.arange(4), np.arange(4))
    write_scores(tmp_path / "scores", trials, np.arange(4.0))
    assert read_scores(tmp_path / "scores", trials).tolist() == [0, 1, 2, 3]


def test_target_trials_tell_who_is_who(tmp_path):
    speakers = read_trials(written(tmp_path, "a1 x 1\na2 x 1\nb x 0\nb y 1\n")).speakers()
    assert speakers.tolist() == [0, 0, 1, 1]


def test_conditions_follow_their_header(tmp_path):
    (tmp_path / "trials").write_text("a x target\na y nontarget\n")
    (tmp_path / "rooms.csv").write_text("Condition;Remarks;Test\nhall;;x\nthe kitchen;loud;y\n")
    found = read_conditions(tmp_path / "rooms.csv", read_trials(tmp_path / "trials"))
    assert found == {"x": "hall", "y": "the kitchen"}
