"""Where jobs run: on this machine's threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Protocol

from facebench.cache import Cache, Entry
from facebench.cores import thread_pool
from facebench.datasets.faces import Faces
from facebench.runner.workspace import Workspace

Work = tuple[Callable[[Faces, Workspace], list[Entry]], Faces]


class Executor(Protocol):
    def run(self, work: Sequence[Work]) -> Iterator[tuple[int, list[Entry]]]:
        """Yield each job's position and result as it finishes."""

    def close(self) -> None: ...


def default_jobs() -> int:
    """The cores that this process may use."""
    usable = getattr(os, "sched_getaffinity", None)
    if usable and len(usable(0)) <= 2:
        return len(usable(0))
    # joblib also knows a container's quota; its import costs more than it could save on two cores.
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=True))


def one_blas_thread() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


class Threads:
    """NumPy releases the GIL in the products that take the time, and threads share the images."""

    def __init__(self, count: int, cache: Cache) -> None:
        self.count = count
        self.workspace = Workspace(cache)

    def run(self, work: Sequence[Work]) -> Iterator[tuple[int, list[Entry]]]:
        with thread_pool(self.count) as pool:
            positions = {
                pool.submit(job, faces, self.workspace): position
                for position, (job, faces) in enumerate(work)
            }
            for future in as_completed(positions):
                yield positions.pop(future), future.result()

    def close(self) -> None:
        self.workspace = Workspace(self.workspace.cache)
