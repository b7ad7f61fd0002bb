"""Spreading work over cores or over a Dask cluster, and telling how far it has come."""

import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from farfield.errors import FarfieldError, optional

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]

# True inside `Workers.map`, for libraries that keep a pool of threads of their own.
in_worker = ContextVar("in_worker", default=False)
_PATIENCE_S = 30
_unpacked: dict[str, Callable[[Any], Any]] = {}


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


def _run_packed(name: str, packed: Any, item: bytes) -> Any:
    """A process unpacks a function once, so the tables that its model builds are kept."""
    if (function := _unpacked.get(name)) is None:
        _unpacked.clear()
        function = _unpacked[name] = pickle.loads(packed)
    return _as_worker(function, pickle.loads(item))


def _unseen(results: Iterable[Result], label: str, total: int) -> Iterable[Result]:
    return results


@dataclass(frozen=True)
class Workers:
    """Processes that each run one thread, so that results do not depend on their number.

    Attributes:
        jobs: How many processes. None means one a core.
        progress: Called with (results, label, total); yields the results and may draw a bar.
        scheduler: The address of a Dask scheduler, whose workers then do the work. They must see
            the same files under the same paths.
    """

    jobs: int | None = None
    progress: Progress = _unseen
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise FarfieldError(f"jobs must be at least 1, not {self.jobs}")

    @property
    def count(self) -> int:
        from joblib import cpu_count

        if self.scheduler:
            return max(sum(_client(self.scheduler).nthreads().values()), 1)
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
        results: Iterator[Result]
        if not self.scheduler and (total < 2 or self.count == 1):
            results = map(partial(_as_worker, function), items)
        else:
            import cloudpickle
            import numpy as np

            # Items travel as bytes: joblib would keep their arrays mapped until the call ends.
            packed, sealed = (
                np.frombuffer(cloudpickle.dumps(function), "B"),
                map(cloudpickle.dumps, items),
            )
            spread = self._on_cluster if self.scheduler else self._on_cores
            results = spread(uuid.uuid4().hex, packed, sealed)
        return iter(self.progress(results, label, total)) if label else results

    def _on_cores(self, name: str, packed: Any, items: Iterable[Any]) -> Iterator[Any]:
        from joblib import Parallel, delayed  # it maps a large array into every process

        pool = Parallel(self.count, return_as="generator", batch_size=1)
        return iter(pool(delayed(_run_packed)(name, packed, item) for item in items))

    def _on_cluster(self, name: str, packed: Any, items: Iterable[Any]) -> Iterator[Any]:
        """The function goes to each worker once. The scheduler repeats what a lost one had."""
        client, ahead = _client(self.scheduler), 3 * self.count
        from distributed import KilledWorker

        # As a task and not scattered, so that it can be made again if every holder is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a large graph
            shared = client.submit(bytes, packed, pure=False)
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(client.submit(_run_packed, name, shared, item, pure=False))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except (KilledWorker, CancelledError) as error:
            raise FarfieldError(
                f"the cluster at {self.scheduler} lost the work: {error}"
            ) from error


@cache
def _client(address: str) -> Any:
    distributed = optional("distributed", extra="cluster", purpose="running on a cluster")
    try:
        client = distributed.Client(address, timeout=_PATIENCE_S, set_as_default=False)
        client.wait_for_workers(1, timeout=_PATIENCE_S)
    except (OSError, ValueError) as error:
        raise FarfieldError(f"no Dask scheduler with workers at {address}: {error}") from error
    return client


def batched(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
