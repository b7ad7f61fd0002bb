import contextlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import EXAMPLES, RATE, degrees_off

import farfield
from farfield.audio import write_audio
from farfield.corpora import Trials, load_corpus
from farfield.training import PRESETS, extraction, pipeline
from farfield.training.checkpoints import Checkpoint

SMALL = replace(PRESETS["quick"], components=8, ivector_dims=12)
ONE = farfield.Workers(1)


def eer(model, corpus):
    data = load_corpus(corpus)
    rows, columns = np.triu_indices(len(data.ids), 1)
    trials = Trials(data.ids, data.ids, rows, columns)
    scores = farfield.score(trials, enroll=data, test=data, model=model, workers=ONE)
    speakers = np.array(data.speakers)
    return farfield.evaluate(scores, speakers[rows] == speakers[columns]).eer


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_an_interrupted_run_resumes_to_the_same_model(corpus, tmp_path, monkeypatch):
    saves, save = [], Checkpoint.save
    assert (
        eer(farfield.train(corpus, tmp_path / "whole", SMALL, workers=farfield.Workers(2)), corpus)
        < 0.2
    )

    def dying(self, **arrays):
        saves.append(self.path)
        save(self, **arrays)
        if len(saves) % 5 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", dying)
    while not (tmp_path / "cut").exists():
        with contextlib.suppress(KeyboardInterrupt):
            farfield.train(corpus, tmp_path / "cut", SMALL, workers=ONE)
    passes = [path for path in saves if path.name.startswith(("ubm", "extractor"))]
    assert len(passes) == len(set(passes)) == 1 + SMALL.ubm_passes + SMALL.extractor_passes
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]


def test_full_covariances_a_channel_subspace_and_a_beamformed_view(corpus, tmp_path):
    views = ("clean", "room:delay-and-sum*0.3", "telephone*0.3", "babble*0.3", "near*0.3")
    settings = replace(SMALL, full_covariance=True, channel_rank=2, plda_sees=views)
    assert eer(farfield.train(corpus, tmp_path / "m", settings, workers=ONE), corpus) < 0.2


def test_a_large_corpus_is_thinned_for_the_back_end_with_labels_in_step(
    corpus, tmp_path, monkeypatch
):
    fitted, fit = [], pipeline.fit_backend
    monkeypatch.setattr(pipeline, "fit_backend", lambda *a: fitted.append(a[0]) or fit(*a))
    farfield.train(corpus, tmp_path / "whole", SMALL, workers=ONE, cache=tmp_path / "cache")
    monkeypatch.setattr(extraction, "_MOST_IN_MEMORY", len(fitted[0].labels))
    farfield.train(corpus, tmp_path / "half", SMALL, workers=ONE, cache=tmp_path / "cache")
    whole, half = fitted
    assert len(half.labels) == pytest.approx(len(whole.labels) / 2, abs=2)
    assert set(half.column("speaker")) == set(whole.column("speaker"))
    nearest = cdist(half.vectors, whole.vectors).argmin(axis=1)
    assert [whole.labels[index] for index in nearest] == half.labels


def test_hopeless_runs_are_refused_before_any_work(corpus, tmp_path):
    with pytest.raises(farfield.FarfieldError, match=r"no speaker .* has two recordings"):
        farfield.train(EXAMPLES / "people", tmp_path / "m")
    with pytest.raises(farfield.FarfieldError, match="already exists"):
        farfield.train(corpus, corpus)
    assert not any(tmp_path.iterdir())


def test_adapting_a_network_calibrates_it_and_lowers_its_error(corpus, tmp_path, network):
    adapted = farfield.adapt(corpus, tmp_path / "m", model=network(), views=["clean"], workers=ONE)
    assert adapted.calibrated
    assert eer(adapted, corpus) < eer(network(), corpus)


def test_adapting_without_labels_moves_the_data_to_the_centre(corpus, tmp_path, network):
    adapted = farfield.adapt(corpus, tmp_path / "m", model=network(), labels=False, workers=ONE)
    vectors = farfield.embed(corpus, model=adapted, workers=ONE).vectors
    before, after = (
        model.backend.projection(vectors) for model in (farfield.Model.load(network()), adapted)
    )
    assert not adapted.calibrated
    assert np.linalg.norm(after.mean(axis=0)) < np.linalg.norm(before.mean(axis=0))
    assert after.var(axis=0).sum() > 1.5 * before.var(axis=0).sum()


def test_a_simulation_tells_the_truth_whatever_the_jobs(corpus, tmp_path):
    simulation = farfield.Simulation(
        array="ami", rt60_s=0.3, noise_db=(15, 20), diffuse_db=(20, 20)
    )
    manifest = farfield.simulate(corpus, tmp_path / "one", simulation, workers=ONE)
    farfield.simulate(corpus, tmp_path / "two", simulation, workers=farfield.Workers(2))
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert load_corpus(tmp_path / "one").speakers == load_corpus(corpus).speakers
    recognizer = farfield.Recognizer(array=tmp_path / "one/array.txt")
    for entry in manifest[::8]:
        found = recognizer.hear(tmp_path / "one" / entry["file"]).talkers[0].bearing
        assert degrees_off(found.azimuth_deg, entry["sources"][0]["azimuth_deg"]) < 10


def test_measured_responses_mix_a_rival_at_the_ratio_asked(tmp_path):
    for channel in (0, 1):  # each source reaches one channel alone
        write_audio(
            tmp_path / f"rirs/{channel}.wav", np.eye(2, 10) * np.eye(2)[channel][:, None], RATE
        )
    simulation = farfield.Simulation(responses=tmp_path / "rirs", rival_db=(6, 6))
    entry = farfield.simulate(EXAMPLES / "people", tmp_path / "out", simulation, workers=ONE)[0]
    power = farfield.Recording.open(tmp_path / "out" / entry["file"]).read().var(axis=1)
    talker, rival = (power[int(source["response"])] for source in entry["sources"])
    assert 10 * np.log10(talker / rival) == pytest.approx(6, abs=0.05)
