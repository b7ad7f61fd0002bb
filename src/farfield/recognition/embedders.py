"""From a voice to a vector, by an i-vector extractor or by a pretrained network."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.features import FeatureSettings, MelSettings, Speech, log_mel
from farfield.features.traits import voice_traits
from farfield.frontend import RATE
from farfield.speakers import Gmm, ImpostorTail, TotalVariability
from farfield.speakers.network import Network
from farfield.speakers.projection import unit_length
from farfield.types import Real


@dataclass(frozen=True, eq=False)
class IvectorSystem:
    """The thesis's chain from features to an i-vector."""

    features: FeatureSettings
    ubm: Gmm
    extractor: TotalVariability

    def ivector(self, signal: Real, speech: Speech) -> Real:
        counts, first = self.ubm.centred_statistics(self.features.extract(signal, speech))
        if self.extractor.is_large:
            return self.extractor.extract_one(counts, first)
        return self.extractor.extract(counts[None], first[None])[0]


@dataclass(frozen=True, eq=False)
class IvectorEmbedder:
    """The i-vectors of one or more systems side by side, each at unit length.

    Attributes:
        trait_scaling: (2, TRAITS) offset and scale of the `voice_traits` that follow them, if any.
    """

    systems: tuple[IvectorSystem, ...]
    trait_scaling: Real | None = None

    @property
    def dims(self) -> int:
        traits = 0 if self.trait_scaling is None else self.trait_scaling.shape[1]
        return sum(system.extractor.rank for system in self.systems) + traits

    @cached_property
    def fingerprint(self) -> str:
        """The same for two embedders exactly when their embeddings can be compared."""
        digest = hashlib.sha256(b"" if self.trait_scaling is None else self.trait_scaling.tobytes())
        for system in self.systems:
            for array in (system.ubm.means, system.ubm.covariances, system.extractor.loadings):
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def embed(self, signal: Real, speech: Speech) -> Real:
        traits = None if self.trait_scaling is None else voice_traits(signal, speech)
        return self.join([system.ivector(signal, speech) for system in self.systems], traits)

    def join(self, ivectors: list[Real], traits: Real | None) -> Real:
        """(..., dims) embeddings from each system's (..., rank) i-vectors and (..., TRAITS)."""
        parts = [unit_length(each) for each in ivectors]
        if self.trait_scaling is not None:
            parts.append((traits - self.trait_scaling[0]) * self.trait_scaling[1])
        return np.concatenate(parts, axis=-1)


@dataclass(frozen=True)
class Family:
    """What a maker's networks were trained on: log-mel bands with their mean removed.

    Attributes:
        scale: Of samples in −1 to 1.
        tail: The cosines that impostors are assumed to reach until `adapt` has measured them.
    """

    mel: MelSettings
    scale: float
    tail: ImpostorTail


FAMILIES = {
    "wespeaker": Family(MelSettings(RATE, 80, window="hamming"), 32768, ImpostorTail(0.16, 0.13)),
    "3d-speaker": Family(MelSettings(RATE, 80, window="povey"), 1, ImpostorTail(0.16, 0.13)),
}
_LONG_PAUSE_S = 1.5


@dataclass(frozen=True, eq=False)
class NetworkEmbedder:
    network: Network
    family: str

    @classmethod
    def open(cls, path: Path, family: str | None = None) -> "NetworkEmbedder":
        """Tell the family from a description beside the file, its metadata, or its names."""
        network = Network(path.absolute())
        metadata, description = network.metadata, path.with_suffix(".json")
        if family is None and description.exists():
            try:
                family = dict(json.loads(description.read_text("utf-8-sig"))).get("family")
            except (ValueError, TypeError) as error:
                raise FarfieldError(f"{description}: not a JSON object ({error})") from error
        family = family or metadata.get("framework")
        if family is None and list(network.inputs) == ["feats"] and network.outputs[-1] == "embs":
            family = "wespeaker"
        if (family := str(family).lower()) not in FAMILIES:
            raise FarfieldError(
                f"{path}: cannot tell which features this network needs. If it is of a known "
                f'family ({listed(FAMILIES)}), write {{"family": "NAME"}} into {description}'
            )
        shape, *others = network.inputs.values()
        bands = FAMILIES[family].mel.bands
        if others or len(shape) != 3 or (isinstance(shape[2], int) and shape[2] != bands):
            raise FarfieldError(f"{path}: takes {network.inputs}, not (batch, frames, {bands})")
        if metadata.get("sample_rate", str(RATE)) != str(RATE):
            raise FarfieldError(f"{path}: made for {metadata['sample_rate']} Hz, not {RATE} Hz")
        return cls(network, family)

    @cached_property
    def dims(self) -> int:
        features = np.random.default_rng(0).standard_normal((100, FAMILIES[self.family].mel.bands))
        return len(self.network(features))

    @cached_property
    def fingerprint(self) -> str:
        with self.network.path.open("rb") as file:
            return f"{self.family}:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    def embed(self, signal: Real, speech: Speech) -> Real:
        family = FAMILIES[self.family]
        # At one level, since the logarithm's floor would otherwise flatten quiet recordings.
        features = log_mel(signal * np.float32(0.5 * family.scale / abs(signal).max()), family.mel)
        # Networks are trained with the pauses of speech, but not with long silences.
        spoken = speech.presence_at(family.mel.times_s(len(features))) > 0.5
        reach = round(_LONG_PAUSE_S / family.mel.hop_s)
        near = np.convolve(spoken, np.ones(2 * reach + 1))[reach:-reach] > 0
        features = features[near] if near.any() else features
        return self.network(features - features.mean(axis=0))


Embedder = IvectorEmbedder | NetworkEmbedder
