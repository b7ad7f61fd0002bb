"""Spreading work over cores, and telling how far it has come."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from farfield.errors import FarfieldError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


def _unseen(results: Iterable[Result], label: str, total: int) -> Iterable[Result]:
    return results


@dataclass(frozen=True)
class Workers:
    """Processes that each run one thread, so that results do not depend on their number.

    Attributes:
        jobs: How many processes. None means one a core.
        progress: Called with (results, label, total); yields the results and may draw a bar.
    """

    jobs: int | None = None
    progress: Progress = _unseen

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise FarfieldError(f"jobs must be at least 1, not {self.jobs}")

    @property
    def count(self) -> int:
        from joblib import cpu_count

        return self.jobs or cpu_count()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """`function` of each item, in order. A label asks for a progress bar."""
        results = self._run(function, items)
        return iter(self.progress(results, label, len(items))) if label else results

    def _run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if len(items) < 2 or self.count == 1:
            from threadpoolctl import threadpool_limits

            with threadpool_limits(1):
                yield from map(function, items)
            return

        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(self.count, return_as="generator", batch_size=1)
            yield from pool(delayed(function)(item) for item in items)


def in_worker() -> bool:
    """Whether this process should keep to one thread, as `Workers` tells its processes to."""
    return os.environ.get("OMP_NUM_THREADS") == "1"


def batched(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
