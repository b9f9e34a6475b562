"""How loops are compiled. Importing this module imports numba, which takes a while."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import caching, event
from numba.core.runtime import _nrt_python

from shengci.core.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and release the GIL while it runs."""
    return _compiled(function, inline="never")


def inlined(function: Function) -> Function:
    """A kernel's small helper. A real call would count references to each array passed."""
    return _compiled(function, inline="always")


def _compiled(function: Function, *, inline: str) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", inline=inline, no_cfunc_wrapper=True)(function)
    dispatcher._cache = _LazyCache(function)
    return cast(Function, dispatcher)


class _LazyCache(caching.NullCache):  # type: ignore[misc]
    """Looks for its folder only when the kernel is first called, as many never are."""

    def __init__(self, function: Callable[..., object]) -> None:
        # Taken at import, since an upgrade may replace the files while this process runs.
        self._function, self._digest = function, source_digest(function.__module__)

    @cached_property
    def _files(self) -> Any:
        # numba raises this when it finds no folder to write to. Without a cache the only loss is time.
        with suppress(RuntimeError):
            return _KernelCache(self._function, self._digest)
        return caching.NullCache()

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._files.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._files.save_overload(signature, compiled)


class _MachineCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Loads only what it takes to call a kernel. The rest of what numba loads takes three times as long."""

    def reduce(self, compiled: Any) -> Any:
        # Each of numba's helpers has an environment, which takes time to load. Most are declared and never used.
        *parts, environments = super().reduce(compiled)
        code = compiled.library.get_llvm_str()
        return *parts, tuple(each for each in environments if code.count(each.env_name) > 1)

    def rebuild(self, context: Any, stored: Any) -> Any:
        (name, kind, (machine_code, bitcode)), function, *rest = stored
        _name_runtime_functions()
        context.codegen()._engine._defined_symbols.add(function.llvm_cpython_wrapper_name)
        compiled = super().rebuild(context, ((name, kind, (machine_code, _empty_bitcode())), function, *rest))
        # The bitcode is needed only to compile another kernel that calls this one.
        compiled.library._get_module_for_linking = cache(partial(binding.parse_bitcode, bitcode))
        return compiled


@cache
def _empty_bitcode() -> bytes:
    return bytes(binding.parse_assembly("").as_bitcode())


@cache
def _name_runtime_functions() -> None:
    """Those written in C. numba's `rtsys.initialize` also compiles the others, of which each kernel has a copy."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's own cache watches only a kernel's file, though it compiles in helpers and constants from others."""

    _impl_class = _MachineCode

    def __init__(self, function: Callable[..., object], digest: str) -> None:
        super().__init__(function)
        self._module, self._digest = function.__module__.rpartition(".")[2], digest
        # With the digest in the name, processes of two versions never write to one file.
        name = f"{self._module}.{function.__qualname__}-{digest}.{sys.implementation.cache_tag}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own first sets up its whole compiler, which takes longer than a small job.
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk, too, costs only time.
        with suppress(OSError):
            for path in Path(self.cache_path).glob(f"{self._module}.*.nb[ic]"):
                if self._digest not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(signature, compiled)


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("shengci").info("Compiling for this machine, once; later runs use the cached code.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
