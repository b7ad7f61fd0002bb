"""Spreading work over cores, and telling how far it has come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from farfield.errors import FarfieldError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]

# True inside `Workers.map`, for libraries that keep a pool of threads of their own.
in_worker = ContextVar("in_worker", default=False)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 - it brings its own BLAS, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """For many small products, which BLAS's threads only slow down."""
    return _thread_pools().limit(limits=1)


def _as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    token = in_worker.set(True)
    try:
        with one_thread():
            return function(item)
    finally:
        in_worker.reset(token)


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
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        label: str = "",
        total: int | None = None,
    ) -> Iterator[Result]:
        """`function` of each item, in order. A label asks for a progress bar.

        Args:
            total: About how many items there are, if they are made as they are needed.
        """
        if total is None:
            total = len(items := list(items))
        task = partial(_as_worker, function)
        results: Iterator[Result]
        if total < 2 or self.count == 1:
            results = map(task, items)
        else:
            from joblib import Parallel, delayed

            pool = Parallel(self.count, return_as="generator", batch_size=1)
            results = pool(delayed(task)(item) for item in items)
        return iter(self.progress(results, label, total)) if label else results


def batched(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
