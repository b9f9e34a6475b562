"""Tables that are slow to derive, kept in the user's cache folder."""

import contextlib
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Arrays = dict[str, NDArray[Any]]


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """Load the arrays kept as `name`, else build and keep them. The name must change when `build` does."""
    path = user_cache_path("shengci") / f"{name}.npz"
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
        return dict(stored)
    arrays = build()
    # Without a writable cache the only loss is time.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            np.savez(draft, allow_pickle=False, **arrays)
            draft.replace(path)
    return arrays
