"""Arrays in .npy and .npz files. Nothing is ever unpickled."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy_format

from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Array, Spec


def read_spec(path: Path, key: str | None) -> Spec:
    """From the header alone, so a huge array costs nothing."""
    with _open(path, key) as (file, size):
        first_version = npy_format.read_magic(file) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if first_version else npy_format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise ProblemError(
                f"{path} holds pickled objects, which vkrun never loads; save an array of numbers"
            )
        if dtype.name not in TYPES:
            advice = "; .npy has no bfloat16, so save it as float32" * (dtype.name == "void16")
            raise ProblemError(f"{path} holds {dtype.name}, not numbers{advice}")
        spec = Spec(shape, dtype.name)
        if size - file.tell() < spec.nbytes:
            raise ProblemError(f"{path} is cut short: it has too few bytes for {spec.dtype} {list(shape)}")
        return spec


def read_array(path: Path, key: str | None) -> Array:
    with _open(path, key) as (file, _):
        return npy_format.read_array(file, allow_pickle=False)


def storable(array: Array) -> Array:
    """The same values in a type that a .npy file can name. It has none for bfloat16."""
    return array if np.dtype(array.dtype.str) == array.dtype else array.astype(np.float32)


@contextmanager
def _open(path: Path, key: str | None) -> Iterator[tuple[IO[bytes], int]]:
    """The array's bytes, and how many they are."""
    try:
        if not path.is_file():
            raise ProblemError(f"the file {path} does not exist" + " as a plain file" * path.exists())
        if path.suffix.lower() == ".npz":
            with ZipFile(path) as archive, archive.open(name := _member(archive, path, key)) as member:
                yield member, archive.getinfo(name).file_size
        elif key is not None:
            raise ProblemError(f"a key chooses an array of a .npz file, and {path} is none")
        else:
            with path.open("rb") as file:
                yield file, path.stat().st_size
    except OSError as error:
        raise ProblemError(f"{path} cannot be read: {error.strerror or error}") from None
    except (ValueError, EOFError, RuntimeError, TokenError, BadZipFile, zlib.error) as error:
        raise ProblemError(
            f"{path} is not an array as numpy.save writes it (a pickle is never loaded): {error}"
        ) from None


def _member(archive: ZipFile, path: Path, key: str | None) -> str:
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    if key is None and len(members) == 1:
        (key,) = members
    if key is None:
        raise ProblemError(f"{path} needs a key, one of: {', '.join(members)}")
    if key not in members:
        raise ProblemError(f"in {path}: {unknown('key', key, members)}")
    return members[key]
