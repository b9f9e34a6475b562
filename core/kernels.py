"""How loops are compiled. Importing this module imports numba, which takes a while."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and release the GIL while it runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A kernel's small helper. A real call would count references to each array passed."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")(function))


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("shengci").info("Compiling for this machine, once; later runs use the cached code.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
