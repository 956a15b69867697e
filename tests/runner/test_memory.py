"""The estimate, beside what NumPy is seen to allocate. `make bench` sets it beside the process."""

import threading
import tracemalloc

import numpy as np
import pytest
from synthetic import make_faces

import facebench
from facebench import pipeline
from facebench.cache import Cache
from facebench.runner import memory
from facebench.runner.executors import Threads


@pytest.fixture
def plans(monkeypatch):
    made = []
    monkeypatch.setattr(pipeline, "jobs_that_fit", lambda plan, _: made.append(plan) or 1)
    return made


@pytest.mark.parametrize("method", ["gabor", "combined"])
def test_wide_features_are_counted(method, plans, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE_GIB", "0")
    images, table = make_faces(people=40, shots=6, shape=(48, 48))
    config = {"label": "gender", "method": method, "folds": {"k": 2}}
    tracemalloc.start()
    facebench.run(config, images, table, jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.5 < (memory.bytes_needed(plans[0], 1) - memory.PROGRAM_BYTES) / peak < 2


def test_the_candidates_of_select_are_not_charged_for_scores(plans):
    faces = make_faces(people=30, shots=6, shape=(16, 16))
    for counts in ([1], [1, 2, 3]):
        classifier = {"name": "nearest", "k": counts}
        config = {"label": "subject", "method": "pixels", "classifier": classifier, "folds": 2}
        facebench.run(config | {"select": True}, *faces)
    one, three = (memory.bytes_needed(plan, 1) for plan in plans)
    assert three - one < 4 * 180 * 30  # one model's scores


def test_no_more_jobs_run_at_once_than_memory_holds():
    alone = threading.Lock()

    def job(faces, workspace):
        assert alone.acquire(blocking=False)
        np.linalg.eigh(np.eye(150))
        alone.release()
        return [faces]

    done = Threads(4, Cache(), most_jobs=1).run([(job, number) for number in range(20)])
    assert list(done) == [(number, [number]) for number in range(20)]
