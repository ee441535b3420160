"""`read_importance`: both forms of the file that llama-imatrix writes."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .._errors import LayoutError
from .._interop.arrays import Array
from ._gguf import MAGIC, read_gguf
from ._importance import checked_importance

_SUMS, _COUNTS = ".in_sum2", ".counts"
_LONGEST_NAME = 1024


def read_importance(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Each tensor's importance by its name, as `quantize` takes it: the mean square of every column's inputs.

    The file is llama-imatrix's, in the GGUF form (which needs the `gguf` extra) or the older one. A stack of experts
    has a row for each; the older form does not say how many there are, and gives the rows end to end.
    """
    path = os.fspath(path)
    try:
        with open(path, "rb") as file:
            if not file.seekable():
                raise LayoutError("The importance comes from a pipe. Save it to a file first.")
            entries = dict(_from_gguf(path) if file.read(4) == MAGIC else _from_older_form(file))
        if not entries:
            raise LayoutError("The file holds no importance. Pass the one that llama-imatrix wrote, not the model.")
    except LayoutError as error:
        raise LayoutError(f"{path}: {error}") from None
    return entries


def _means(name: str, sums: Array, counts: Array) -> Array:
    """Like llama.cpp, gives ones for an expert that no token reached."""
    try:
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise LayoutError("Its count of inputs is negative or not finite. Run llama-imatrix again.")
        with np.errstate(all="ignore"):
            means = np.where(counts > 0, sums / counts, 1).astype(np.float32)
        means = means[0] if len(means) == 1 else means
        checked_importance(means, (*means.shape[:-1], 1, means.shape[-1]))
    except LayoutError as error:
        raise LayoutError(f"Tensor {name}: {error}") from None
    return means


def _from_gguf(path: str) -> Iterator[tuple[str, Array]]:
    file = read_gguf(path)
    tensors = {tensor.name: tensor for tensor in file.tensors}
    for name in dict.fromkeys(key.rpartition(".")[0] for key in tensors if key.endswith((_SUMS, _COUNTS))):
        pair = [tensors.get(name + suffix) for suffix in (_SUMS, _COUNTS)]
        arrays = [file.values(tensor) for tensor in pair if tensor and tensor.kind.type_name == "f32" and tensor.nbytes]
        if len(arrays) < 2 or arrays[0].size != arrays[0].shape[-1] * arrays[1].size:
            raise LayoutError(f"Tensor {name} lacks float32 sums with a count for each row. Run llama-imatrix again.")
        sums, counts = arrays
        yield name, _means(name, sums.reshape(counts.size, -1), counts.reshape(-1, 1))


def _from_older_form(file: BinaryIO) -> Iterator[tuple[str, Array]]:
    """A count of entries; for each, a name, a count of calls and the floats; perhaps a note on the text measured.

    Counts are int32, and one stands before a name and before the floats. There is no magic number.
    """
    size, name = file.seek(0, os.SEEK_END), None
    file.seek(0)

    def refuse() -> LayoutError:
        if name is None:
            file.seek(0)
            start = f"begins with {file.read(24)!r}" if size else "is empty"
            return LayoutError(f"The file is not one of llama-imatrix's: it {start}. Check the download.")
        return LayoutError(f"The file is truncated or damaged, at or after tensor {name}. Download or write it again.")

    def take(count: int, most: int = size) -> bytes:
        if not 0 <= count <= min(most, size - file.tell()):
            raise refuse()
        return file.read(count)

    def number() -> int:
        return int(struct.unpack("<i", take(4))[0])

    for _ in range(number()):
        text = take(number(), _LONGEST_NAME).decode(errors="replace")
        if not text or not text.isprintable():
            raise refuse()
        name, calls = text, number()
        sums = np.frombuffer(take(4 * number()), "<f4")
        yield name, _means(name, sums[None], np.array([calls or 1], np.float32))
    if file.tell() < size:
        number()  # of chunks of the text
        take(number())  # its name
    if file.tell() < size:
        raise refuse()
