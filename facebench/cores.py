"""One pool of threads for a whole run, so that a core with no job of its own helps with another's.

BLAS is held to one thread, and work is cut into the same pieces however many cores there are. So
no result depends on their number.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

Piece = TypeVar("Piece")
Done = TypeVar("Done")

_thread = threading.local()  # its `state`, in a thread that opened a pool or works in one


@contextmanager
def thread_pool(size: int) -> Iterator[ThreadPoolExecutor]:
    """Within this, and in all that is submitted to it, `in_parallel` has so many threads."""
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()  # looking for them can deadlock with a thread that imports

    def enlist() -> None:
        vars(_thread).update(state)
        libraries.limit(limits=1)  # OpenMP's limit is per thread

    pool, outer = ThreadPoolExecutor(size, initializer=enlist), vars(_thread).copy()
    background: list[Future[None]] = []
    vars(_thread).update(state := {"pool": pool, "size": size, "background": background})
    try:
        with libraries.limit(limits=1):
            yield pool
            for future in background:
                future.result()
            pool.shutdown()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        vars(_thread).clear()
        vars(_thread).update(outer)


def some_pool(size: int) -> AbstractContextManager[object]:
    """The pool that is open already, or else one of this size."""
    return nullcontext() if hasattr(_thread, "pool") else thread_pool(max(size, 1))


def in_background(work: Callable[[], None]) -> None:
    """Done by the time that the open pool closes, which then raises any error of it."""
    _thread.background.append(_thread.pool.submit(work))


def in_parallel(work: Callable[[Piece], Done], pieces: Iterable[Piece]) -> list[Done]:
    """`[work(piece) for piece in pieces]`, with the help of any idle threads of the pool.

    It may be nested. Outside a pool it is that loop. The first piece's error is the one raised.
    """
    listed = list(pieces)
    helpers = min(getattr(_thread, "size", 1), len(listed)) - 1
    if helpers < 1:
        return [work(piece) for piece in listed]
    done: dict[int, Done] = {}
    errors: dict[int, BaseException] = {}
    waiting = enumerate(listed)

    def take_pieces() -> None:
        while not errors and (taken := next(waiting, None)):
            try:
                done[taken[0]] = work(taken[1])
            except BaseException as error:
                errors[taken[0]] = error

    # An offer that nobody takes stays queued behind the jobs, so it must not hold their arrays.
    offer = [take_pieces]
    asked = [_thread.pool.submit(lambda: [each() for each in offer]) for _ in range(helpers)]
    take_pieces()
    offer.clear()
    for future in asked:
        if not future.cancel():
            future.result()
    if errors:
        raise errors[min(errors)]
    return [done[index] for index in range(len(listed))]


def on_threads(
    work: Callable[[Piece], Done],
    pieces: Iterable[Piece],
    jobs: int,
    tell: Callable[[int, int], None],
) -> list[Done]:
    """`in_parallel` in `some_pool`. After each piece, `tell` gets (done, in all)."""
    listed, lock = list(pieces), threading.Lock()
    counts = iter(range(1, len(listed) + 1))

    def counted(piece: Piece) -> Done:
        result = work(piece)
        with lock:
            tell(next(counts), len(listed))
        return result

    with some_pool(jobs):
        return in_parallel(counted, listed)


def slices(count: int, step: int) -> list[slice]:
    """`range(count)` in pieces of `step`, or of 1 if that is less."""
    return [slice(start, start + max(step, 1)) for start in range(0, count, max(step, 1))]
