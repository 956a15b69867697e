import threading
import weakref

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from facebench.cores import in_background, in_parallel, on_threads, slices, some_pool, thread_pool


def test_an_idle_thread_helps_a_lone_job():
    both = threading.Barrier(2, timeout=30)  # passes only if two pieces run at once
    with thread_pool(2) as pool:
        job = pool.submit(in_parallel, lambda _: both.wait(), range(2))
        assert sorted(job.result()) == [0, 1]


@pytest.mark.parametrize("size", [1, 2, 5])
def test_nested_work_keeps_its_order_in_a_busy_pool(size):
    def table(rows):
        return in_parallel(lambda i: in_parallel(lambda j: i * j, range(9)), range(rows))

    with thread_pool(size) as pool:
        for rows, found in enumerate(pool.map(table, range(12))):
            assert found == np.outer(range(rows), range(9)).tolist()


def test_background_work_outlives_an_inner_pool_and_ends_with_the_outer():
    go, done = threading.Event(), []
    with some_pool(2):
        with some_pool(2):
            in_background(lambda: done.append(go.wait(30)))
        assert done == []
        go.set()
    assert done == [True]


def test_an_error_in_the_background_is_raised():
    with pytest.raises(ZeroDivisionError), some_pool(1):
        in_background(lambda: 1 / 0)


def test_the_first_error_is_raised_and_the_rest_is_left():
    begun = []

    def work(piece):
        begun.append(piece)
        if piece >= 3:
            raise ValueError(piece)

    with thread_pool(3), pytest.raises(ValueError, match=r"^3$"):
        in_parallel(work, range(1000))
    assert len(begun) < 10


def test_finished_work_is_freed_while_other_jobs_wait():
    release = threading.Event()
    with thread_pool(2) as pool:
        busy = [pool.submit(release.wait, 30) for _ in range(2)]
        arrays = [np.ones(3), np.ones(3)]
        alive = weakref.ref(arrays[0])
        assert in_parallel(np.sum, arrays) == [3, 3]
        del arrays
        assert alive() is None
        release.set()
        assert all(each.result() for each in busy)


def test_no_thread_of_the_pool_looks_for_libraries(monkeypatch):
    lookers, look = [], ThreadpoolController.__init__

    def noted(self):
        lookers.append(threading.current_thread())
        look(self)

    monkeypatch.setattr(ThreadpoolController, "__init__", noted)
    with thread_pool(2) as pool:
        pool.submit(int).result()
    assert lookers == [threading.current_thread()]


def test_slices_cover_the_range_once():
    for count, step in [(0, 3), (7, 3), (6, 3), (4, 0)]:
        assert [i for part in slices(count, step) for i in range(count)[part]] == [*range(count)]


def test_a_pool_of_its_own_keeps_the_order_and_counts_each_piece():
    told = []
    assert on_threads(abs, range(0, -50, -1), 3, lambda *count: told.append(count)) == [*range(50)]
    assert told == [(done, 50) for done in range(1, 51)]
