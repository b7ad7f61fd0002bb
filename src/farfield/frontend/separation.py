"""One signal a talker: find where speech comes from, model the space, and aim a beam at each."""

import os
from itertools import islice

import numpy as np

from farfield.frontend.beamformers import apply_weights, souden_weights
from farfield.frontend.field import FREQUENCIES_HZ, RATE, Field
from farfield.frontend.mixture import Snapshots, fit_mixture
from farfield.geometry import steering_vectors
from farfield.localization import Bearing, find_sources
from farfield.types import Complex, Real

P = dict(K=3, rel=0.15, rounds=5, spread=0.1, g=0.05, same=0.5, post=1, load=1e-4, tail=0.3, ratio=0.0, gain=0)
DEBUG = {}


def separate(field: Field) -> list[Field]:
    bearings = list(islice(find_sources(field.phases, field.cues, RATE, field.mics), P["K"]))
    DEBUG["all"] = bearings
    bearings = [b for b in bearings if b is bearings[0] or b.strength > P["rel"] * bearings[0].strength]
    snapshots = Snapshots(field.spectra)
    speech = field.speech_mask[:, None]
    steering = steering_vectors(np.array([b.delays_s for b in bearings]), FREQUENCIES_HZ)
    rest = snapshots.covariances((1 - speech) ** 2 + 1e-3)
    rest /= np.einsum("fkmm->fk", rest).real[..., None, None] / field.channels + 1e-20
    talkers = steering[..., None] * steering[..., None, :].conj() + P["spread"] * (rest + 0.3 * np.eye(field.channels))
    guide = np.concatenate([np.repeat(speech + P["g"], len(bearings), axis=1), 1 - speech + P["tail"]], axis=1)
    masks = fit_mixture(snapshots, np.concatenate([talkers, rest], axis=1), guide, rounds=P["rounds"])
    covariances = snapshots.covariances(masks * snapshots.power[:, None]).astype(np.complex128)
    total = covariances.sum(axis=1)

    def voice(classes):
        own = covariances[:, classes].sum(axis=1)
        weights = souden_weights(own, total - own * (1 - P["ratio"]), loading=P["load"])
        out = apply_weights(weights, field.spectra)
        if P["gain"]:
            kept = np.vecdot(weights, (own @ weights[..., None])[..., 0]).real
            want = np.einsum("fmm->f", own).real / field.channels
            out *= np.sqrt(want / (kept + 1e-20))[:, None, None].astype("f")
        if P["post"] < 1:
            out *= np.maximum(masks[:, classes].sum(axis=1), P["post"])[:, None]
        return field.beam(out, bearings[classes[0]])

    voices = [voice([k]) for k in range(len(bearings))]
    DEBUG.update(voices=voices, masks=masks, voice=voice)
    return voices
