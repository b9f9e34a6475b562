"""Giving freed memory back to the operating system."""

import ctypes
import sys

_LEAST_SIZE = 5_000_000
"""A smaller step frees too little to be worth the time of taking it back."""
_M_ARENA_MAX = -8


def release_freed_memory(size: int) -> None:
    """For after a step that worked on so many characters, bytes or places.

    glibc keeps freed blocks of up to 32 MB for reuse, but takes larger ones from the system anew. So what one step has
    freed in small pieces would stay in the process beside the next step's large arrays.
    """
    if size >= _LEAST_SIZE and (libc := _glibc()):
        libc.malloc_trim(0)


def share_one_heap() -> None:
    """For a process that mines. glibc gives each thread a heap, and what one has freed is of no use to the others."""
    if libc := _glibc():
        libc.mallopt(_M_ARENA_MAX, 1)


def _glibc() -> ctypes.CDLL | None:
    return libc if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim") else None
