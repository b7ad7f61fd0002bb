"""From a voice to a vector, by an i-vector extractor or by a pretrained network."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.features import FeatureSettings, MelSettings, Speech, log_mel
from farfield.frontend import RATE
from farfield.speakers import Gmm, ImpostorTail, TotalVariability
from farfield.speakers.network import Network
from farfield.types import Real

_LARGEST_TABLE = 1 << 24  # values; a larger model solves for each i-vector without its table


@dataclass(frozen=True, eq=False)
class IvectorEmbedder:
    features: FeatureSettings
    ubm: Gmm
    extractor: TotalVariability

    @property
    def dims(self) -> int:
        return self.extractor.rank

    @cached_property
    def fingerprint(self) -> str:
        """The same for two embedders exactly when their embeddings can be compared."""
        digest = hashlib.sha256(repr(self.features).encode())
        for array in (self.ubm.means, self.ubm.covariances, self.extractor.loadings):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def embed(self, signal: Real, speech: Speech) -> Real:
        counts, first = self.ubm.centred_statistics(self.features.extract(signal, speech))
        if len(counts) * self.dims**2 // 2 > _LARGEST_TABLE:
            return self.extractor.extract_one(counts, first)
        return self.extractor.extract(counts[None], first[None])[0]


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
