"""Where jobs run: on this machine's threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from queue import SimpleQueue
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
    """NumPy releases the GIL in the products that take the time, and threads share the images.

    Where memory has room for fewer jobs than `count`, the other threads help with those.
    """

    def __init__(self, count: int, cache: Cache, most_jobs: int | None = None) -> None:
        self.count = count
        self.most_jobs = None if most_jobs == count else most_jobs
        self.workspace = Workspace(cache)

    def run(self, work: Sequence[Work]) -> Iterator[tuple[int, list[Entry]]]:
        waiting = enumerate(work)
        positions: dict[Future[list[Entry]], int] = {}
        finished: SimpleQueue[Future[list[Entry]]] = SimpleQueue()
        with thread_pool(self.count) as pool:

            def start(count: int | None) -> None:
                for position, (job, faces) in islice(waiting, count):
                    positions[future := pool.submit(job, faces, self.workspace)] = position
                    future.add_done_callback(finished.put)

            start(self.most_jobs)
            while positions:
                made = (future := finished.get()).result()
                start(1)
                yield positions.pop(future), made

    def close(self) -> None:
        self.workspace = Workspace(self.workspace.cache)
