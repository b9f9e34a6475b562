"""Caps on processor time that only a cost growing faster than its input breaks."""

import signal
from contextlib import contextmanager

import pytest


@contextmanager
def cpu_cap(seconds):
    """Counts only this process's own processor time, so a busy machine does not matter."""
    earlier = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail(f"over {seconds} s of processor time"))
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
