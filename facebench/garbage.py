"""Imports and runs make many objects and little garbage: collecting is a tenth of a short run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 500_000  # new objects between passes


@contextmanager
def rare_collections() -> Iterator[None]:
    """Only a call that raised the threshold puts it back, so calls on two threads may overlap."""
    usual = gc.get_threshold()[0]
    if is_raised := 0 < usual < RARELY:
        gc.set_threshold(RARELY)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(usual)
