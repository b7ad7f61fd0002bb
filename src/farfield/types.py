"""Names that say what an array holds. Each function's docstring gives the shapes."""

import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Real: TypeAlias = NDArray[Any]
Complex: TypeAlias = NDArray[Any]
Index: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]
PathLike: TypeAlias = str | os.PathLike[str]
