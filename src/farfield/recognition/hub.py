"""Pretrained networks from the Hugging Face hub. Only the model's name leaves the machine."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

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
    hub = optional("huggingface_hub", extra="onnx", purpose=f"fetching the model '{name}'")
    try:
        cached = Path(hub.snapshot_download(repository, local_files_only=True, allow_patterns=[]))
        found = [cached / file] if file else list(cached.rglob("*.onnx"))
        if len(found) == 1 and found[0].exists():
            return found[0]
    except (OSError, ValueError):
        pass  # not in the cache yet
    try:
        files = (
            [file] if file else [f for f in hub.list_repo_files(repository) if f.endswith(".onnx")]
        )
        if len(files) == 1:
            licence = known.licence if known else f"see https://huggingface.co/{repository}"
            log.info(f"fetching {files[0]} from {repository} (licence: {licence})")
            return Path(hub.hf_hub_download(repository, files[0]))
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FarfieldError(
            f"model '{name}' is not on disk, and cannot be fetched from the hub ({reason})"
        ) from error
    raise FarfieldError(
        f"{repository} has {len(files)} .onnx files; name one as OWNER/MODEL:FILE ({listed(files)})"
    )
