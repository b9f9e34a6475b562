"""Running a compiled parser in a process of its own, under a cap on memory and time.

A few crafted or unlucky bytes can make such a parser ask for gigabytes, and abort the whole process if it is refused.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from shengci.core.errors import ShengciError

_BASE_BYTES, _BYTES_PER_BYTE = 400 * 10**6, 20
_BASE_SECONDS, _BYTES_PER_SECOND = 3, 10**6
_REFUSED = 3
"""The exit status that says that the output is a message for the user."""


def run_confined(parse: Callable[[bytes], bytes], content: bytes, size: int) -> bytes:
    """`parse(content)`, with caps that grow with `size`, in bytes. The parser's module must be quick to import.

    Raises ShengciError with the cause alone, and the caller adds the remedy.
    """
    memory, seconds = _BASE_BYTES + _BYTES_PER_BYTE * size, _BASE_SECONDS + size // _BYTES_PER_SECOND
    command = [sys.executable, "-P", "-m", __name__, parse.__module__, parse.__name__, str(memory), str(seconds)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, input=content, capture_output=True, env=environment, check=False)
    if done.returncode == _REFUSED:
        raise ShengciError(done.stdout.decode())
    if done.returncode:
        raise ShengciError(
            f"it is damaged, or needs more than the {memory // 10**6:,} MB of memory and {seconds} seconds "
            "that a file of its size may take"
        )
    return done.stdout


def _main(module: str, function: str, memory: str, seconds: str) -> int:
    parse = getattr(import_module(module), function)
    caps = {resource.RLIMIT_AS: int(memory), resource.RLIMIT_CPU: int(seconds), resource.RLIMIT_CORE: 0}
    for kind, cap in caps.items():
        # This fails if the cap is lower already. macOS may also refuse a cap on memory.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (cap, cap))
    try:
        sys.stdout.buffer.write(parse(sys.stdin.buffer.read()))
    except ShengciError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
