"""What a long run keeps on disk, so that it can go on after a kill."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from farfield.errors import FarfieldError
from farfield.files import replacing
from farfield.types import PathLike, Real

_MARK = "farfield-checkpoints"


@dataclass(frozen=True)
class Checkpoint:
    """Arrays in a file whose name is a hash of all that they depend on, so none is ever stale."""

    path: Path

    def then(self, kind: str, *inputs: object) -> "Checkpoint":
        """The checkpoint for something made from this one and `inputs`."""
        digest = hashlib.sha256(repr((self.path.name, inputs)).encode()).hexdigest()[:24]
        return Checkpoint(self.path.with_name(f"{kind}-{digest}.npz"))

    @property
    def done(self) -> bool:
        return self.path.exists()

    def save(self, **arrays: Any) -> None:
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    def load(self, *names: str) -> dict[str, Real]:
        with np.load(self.path) as file:
            return {name: file[name] for name in names or file.files}

    def or_make(self, make: Callable[[], dict[str, Any]]) -> dict[str, Real]:
        if not self.done:
            self.save(**make())
        return self.load()


@contextmanager
def checkpoints(folder: PathLike, *, keep: bool) -> Iterator[Checkpoint]:
    """The root of a run's checkpoints. Unless they are kept, a run that ends well removes them."""
    folder = Path(folder).absolute()
    mark = folder / _MARK
    try:
        if folder.exists() and not mark.exists() and any(folder.iterdir()):
            raise FarfieldError(
                f"{folder} is needed for checkpoints but holds other files: move it"
            )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise FarfieldError(f"cannot keep checkpoints in {folder}: {error.strerror}") from error
    try:
        with FileLock(folder / "lock", timeout=0):
            yield Checkpoint(mark)
    except Timeout as error:
        raise FarfieldError(f"another run is using {folder}") from error
    if not keep:
        shutil.rmtree(folder)
