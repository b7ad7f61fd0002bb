"""A model: an embedder with its back end, and the folder that stores both."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from farfield.errors import FarfieldError
from farfield.features import JIN_FEATURES, Compensation, FeatureSettings
from farfield.files import check_output_folder, replacing
from farfield.recognition.embedders import (
    FAMILIES,
    Embedder,
    FrameEmbedder,
    IvectorEmbedder,
    IvectorSystem,
    NetworkEmbedder,
)
from farfield.recognition.hub import download
from farfield.speakers import (
    AnyBackend,
    Backend,
    Calibration,
    Combination,
    Gmm,
    ImpostorTail,
    MixtureBackend,
    Plda,
    Projection,
    TotalVariability,
)
from farfield.speakers.network import Network
from farfield.types import PathLike, Real

FORMAT = 1
BUNDLED = "bundled"
# Jin et al.'s GMM speaker models need no training, so a name is all that they are.
_WARPED = replace(JIN_FEATURES, normalization="warp")
CLOSED_SET = {
    "gmm": replace(_WARPED, compensation=Compensation()),
    "gmm-warp": _WARPED,
    "gmm-rc": replace(JIN_FEATURES, compensation=Compensation()),
    "gmm-baseline": JIN_FEATURES,
}
SETTINGS, WEIGHTS, NETWORK = "model.json", "weights.safetensors", "network.onnx"


@dataclass(frozen=True, eq=False)
class Model:
    """All that turns voices into scores.

    Attributes:
        source: What `load` takes to find this model again; empty if it was never stored.
        notes: How it was trained, and what it measured on held-out speakers.
    """

    embedder: Embedder
    backend: AnyBackend
    source: str = ""
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, model: "PathLike | Model | None" = None) -> "Model":
        """From a model folder, an `.onnx` file or its folder, or the hub. None: the bundled one."""
        if isinstance(model, Model):
            return model
        name = BUNDLED if model is None else str(model)
        if name == BUNDLED:
            return _read_folder(Path(__file__).parents[1] / "data" / "model", name)
        path = Path(name)
        if name in CLOSED_SET and not (path / SETTINGS).exists():
            return replace(cls.closed_set(CLOSED_SET[name]), source=name)
        if not path.exists():
            return cls._of_network(download(name), name)
        if (path / SETTINGS).exists() or (path / WEIGHTS).exists():
            return _read_folder(path, str(path.absolute()))
        networks = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
        if len(networks) != 1:
            raise FarfieldError(
                f"{name} is not a model: it has no {SETTINGS}, and {len(networks)} .onnx files"
            )
        return cls._of_network(networks[0], str(path.absolute()))

    @classmethod
    def closed_set(cls, features: FeatureSettings, components: int = 128) -> "Model":
        """A mixture a speaker, trained on their enrolment alone. It always names somebody."""
        return cls(FrameEmbedder(features), MixtureBackend(components=components))

    def combining(self, combination: str | Combination | None) -> "Model":
        """GMM speaker models that combine an enrolment's channels in this way."""
        if combination is None:
            return self
        if not isinstance(self.backend, MixtureBackend):
            raise FarfieldError(
                f"--combine is for GMM speaker models, such as 'gmm'; with '{self.source}', "
                "--front-end each averages the channels' embeddings"
            )
        chosen = Combination(combination) if isinstance(combination, str) else combination
        return replace(self, backend=replace(self.backend, combination=chosen))

    def vector_backend(self, purpose: str) -> Backend:
        if not isinstance(self.backend, Backend):
            raise FarfieldError(
                f"{purpose} needs embeddings, which the GMM speaker models of '{self.source}' do "
                "not have: give an i-vector model or a network with --model"
            )
        return self.backend

    @classmethod
    def _of_network(cls, path: Path, source: str) -> "Model":
        embedder = NetworkEmbedder.open(path)
        tail = FAMILIES[embedder.family].tail
        return cls(embedder, Backend(Projection.identity(embedder.dims), tail), source)

    @property
    def calibrated(self) -> bool:
        """Whether scores are log-likelihood ratios."""
        return self.backend.calibration is not None

    def save(self, folder: PathLike) -> None:
        """Write a new folder, whole or not at all."""
        check_output_folder(folder)
        embedder, backend = self.embedder, self.backend
        parts: dict[str, Any]
        described: dict[str, Any]
        if isinstance(backend, MixtureBackend):
            parts, arrays = {"ubm": backend.ubm}, {}
            sizes = {"components": backend.components, "relevance": backend.relevance}
        else:
            parts = {"projection": backend.projection, "plda": backend.plda}
            arrays = {"cohort": backend.cohort, "cleanness": backend.cleanness}
            sizes = {"closest": backend.closest}
        if isinstance(embedder, IvectorEmbedder):
            features = [asdict(system.features) for system in embedder.systems]
            described = {"kind": "ivector", "features": features}
            for index, system in enumerate(embedder.systems):
                parts |= {f"ubm{index}": system.ubm, f"extractor{index}": system.extractor}
            arrays["trait_scaling"] = embedder.trait_scaling
        elif isinstance(embedder, FrameEmbedder):
            described = {"kind": "frames", "features": asdict(embedder.features)}
        else:
            described = {"kind": "network", "family": embedder.family}
        for name, part in parts.items():
            arrays |= (
                {f"{name}.{key}": value for key, value in asdict(part).items()} if part else {}
            )
        weights = safetensors.numpy.save(
            {name: _compact(value) for name, value in arrays.items() if value is not None}
        )
        settings = {
            "format": FORMAT,
            "embedder": described,
            "fingerprint": embedder.fingerprint,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            **sizes,
            "calibration": backend.calibration and asdict(backend.calibration),
            "impostors": backend.tail and asdict(backend.tail),
            "notes": self.notes,
        }
        with replacing(folder) as draft:
            draft.mkdir()
            (draft / WEIGHTS).write_bytes(weights)
            (draft / SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
            if isinstance(embedder, NetworkEmbedder):
                shutil.copyfile(embedder.network.path, draft / NETWORK)


def _compact(array: Real) -> Real:
    """float32 values in half the bytes, where that loses nothing."""
    array = np.ascontiguousarray(array)
    with np.errstate(over="ignore"):
        half = array.astype(np.float16)
    return half if array.dtype == np.float32 and np.array_equal(half, array) else array


def _read_folder(folder: Path, source: str) -> Model:
    try:
        settings = json.loads((folder / SETTINGS).read_text(encoding="utf-8-sig"))
        if settings["format"] > FORMAT:
            raise FarfieldError(
                f"{folder} is a model of format {settings['format']}, and this farfield reads "
                f"format {FORMAT}: upgrade farfield"
            )
        weights = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != settings["weights_sha256"]:
            raise ValueError(f"{WEIGHTS} does not match its checksum")
        arrays = {
            name: value.astype(np.float32) if value.dtype == np.float16 else value
            for name, value in safetensors.numpy.load(weights).items()
        }

        def part(prefix: str) -> dict[str, Real]:
            named = ((name.partition("."), value) for name, value in arrays.items())
            return {key: value for (owner, _, key), value in named if owner == prefix}

        described = settings["embedder"]
        embedder: Embedder
        if described["kind"] == "ivector":
            systems = tuple(
                IvectorSystem(
                    FeatureSettings.from_dict(features),
                    Gmm(**part(f"ubm{index}")),
                    TotalVariability(**part(f"extractor{index}")),
                )
                for index, features in enumerate(described["features"])
            )
            embedder = IvectorEmbedder(systems, arrays.get("trait_scaling"))
        elif described["kind"] == "frames":
            embedder = FrameEmbedder(FeatureSettings.from_dict(described["features"]))
        else:
            embedder = NetworkEmbedder(Network((folder / NETWORK).absolute()), described["family"])
        if embedder.fingerprint != settings["fingerprint"]:
            raise ValueError("its embedder is not the one that it was trained with")
        calibration = Calibration(**settings["calibration"]) if settings["calibration"] else None
        backend: AnyBackend
        if isinstance(embedder, FrameEmbedder):
            backend = MixtureBackend(
                Gmm(**part("ubm")) if part("ubm") else None,
                settings["components"],
                settings["relevance"],
                tail=settings["impostors"] and ImpostorTail.from_dict(settings["impostors"]),
                calibration=calibration,
            )
        else:
            backend = Backend(
                Projection(**part("projection")),
                ImpostorTail.from_dict(settings["impostors"]),
                Plda(**part("plda")) if part("plda") else None,
                arrays.get("cohort"),
                settings["closest"],
                arrays.get("cleanness"),
                calibration,
            )
        return Model(embedder, backend, source, settings["notes"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FarfieldError(f"the model {folder} is damaged: {error}") from error
