"""Pretrained networks from the Hugging Face hub. No audio leaves the machine."""

import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from farfield.errors import FarfieldError, listed, optional

log = logging.getLogger("farfield")


@dataclass(frozen=True)
class Recommended:
    repository: str
    file: str
    licence: str


ALIASES = {
    "campplus": Recommended(
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "Apache-2.0",
    ),
    "resnet34": Recommended(
        "Wespeaker/wespeaker-voxceleb-resnet34-LM", "voxceleb_resnet34_LM.onnx", "CC BY 4.0"
    ),
    "campplus-voxceleb": Recommended(
        "Wespeaker/wespeaker-voxceleb-campplus-LM", "voxceleb_CAM++_LM.onnx", "CC BY 4.0"
    ),
}
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?")


def download(name: str) -> Path:
    """The network for an alias, `OWNER/MODEL` or `OWNER/MODEL:FILE`, cached once fetched."""
    if known := ALIASES.get(name):
        repository, file = known.repository, known.file
    elif (match := _HUB_NAME.fullmatch(name)) and not match[1].endswith(".onnx"):
        repository, file = match[1], match[2]
    else:
        raise FarfieldError(
            f"model '{name}' is not a file, a folder, a hub name or an alias ({listed(ALIASES)})"
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = optional("huggingface_hub", extra="onnx", purpose=f"fetching the model '{name}'")
    token = False if known else None  # the aliases are public; other models may need the user's
    try:
        files = [file] if file else _networks(hub, repository)
        if len(files) == 1:
            if isinstance(cached := hub.try_to_load_from_cache(repository, files[0]), str):
                return Path(cached)
            licence = known.licence if known else f"see https://huggingface.co/{repository}"
            log.info(f"fetching {files[0]} from {repository} (licence: {licence})")
            return Path(hub.hf_hub_download(repository, files[0], token=token))
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FarfieldError(
            f"model '{name}' is not on disk, and cannot be fetched from the hub ({reason})"
        ) from error
    raise FarfieldError(
        f"{repository} has {len(files)} .onnx files; name one as OWNER/MODEL:FILE ({listed(files)})"
    )


def _networks(hub: Any, repository: str) -> list[str]:
    """A repository's .onnx files; if the hub cannot be reached, those fetched earlier."""
    try:
        return [name for name in hub.list_repo_files(repository) if name.endswith(".onnx")]
    except Exception:
        with suppress(OSError, ValueError):
            cached = Path(
                hub.snapshot_download(repository, local_files_only=True, allow_patterns=[])
            )
            if found := [path.relative_to(cached).as_posix() for path in cached.rglob("*.onnx")]:
                return found
        raise
