"""The file of a trained model: named arrays in an .npz, with its kind and format version. Never a pickle."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays
from shengci.core.errors import ShengciError


def write_model(path: Path, kind: str, version: int, arrays: Mapping[str, NDArray[Any]]) -> None:
    """A model already at `path` stays whole until the new one is."""
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, kind=kind, format=version, **arrays)
    draft.replace(path)


def read_shipped_model(path: Path, kind: str, version: int) -> Arrays:
    """Unpacked only once. Users' own models stay out of the cache, which they might not think to guard or clear."""
    return cached_arrays(path.stem, checksum_of(path), lambda: read_model(path, kind, version))


def checksum_of(path: Path) -> str:
    with ZipFile(path) as archive:
        return f"{zlib.crc32(repr([member.CRC for member in archive.infolist()]).encode()):08x}"


def read_model(path: Path, kind: str, version: int) -> Arrays:
    remedy = f"Give a file written by `shengci train {kind}`."
    try:
        with path.open("rb") as file, NpzFile(file) as stored:
            arrays = dict(stored)
        found_kind, found_version = str(arrays.pop("kind")), int(arrays.pop("format"))
    except OSError as error:
        raise ShengciError(f"Cannot read the {kind} {path}: {error.strerror}. {remedy}", code="model") from error
    except (BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
        raise ShengciError(f"{path} is damaged, or is not a {kind}. {remedy}", code="model") from error
    if found_kind != kind:
        raise ShengciError(f"{path} is a {found_kind}, not a {kind}. {remedy}", code="model")
    if found_version > version:
        raise ShengciError(
            f"{path} has format {found_version}, and this shengci reads {version}. Upgrade shengci.", code="model"
        )
    return arrays
