"""GGUF files: the `gguf` package reads them, and what it found is written back with new tensors."""

import math
import os
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import resolve_dtype
from .._errors import LayoutError, MissingExtraError
from .._interop.arrays import Array
from ._types import BlockType, current_type, row_bytes

MAGIC = b"GGUF"
_VERSION, _MOST_AXES = 3, 4


class StoredTensor(NamedTuple):
    name: str
    shape: tuple[int, ...]  # NumPy's
    kind: BlockType
    offset: int  # in the file

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape[:-1]) * row_bytes(self.kind, self.shape[-1])


class Gguf(NamedTuple):
    path: str
    settings: dict[str, Any]  # the metadata, but for its arrays
    records: dict[str, bytes]  # all of the metadata, as it is stored
    alignment: int
    tensors: list[StoredTensor]

    def values(self, tensor: StoredTensor) -> Array:
        """A tensor that is not quantized. It takes memory only while the result is alive."""
        dtype = resolve_dtype(tensor.kind._dtype)
        if not tensor.nbytes:
            return np.empty(tensor.shape, dtype)
        return np.memmap(self.path, dtype, "r", tensor.offset, tensor.shape).view(np.ndarray)


def gguf_package() -> Any:
    try:
        import gguf
    except ImportError as error:
        raise MissingExtraError('GGUF files need gguf, which is in the "gguf" extra. Run: pip install gguf') from error
    return gguf


def _reader(path: str) -> Any:
    gguf = gguf_package()
    value_type = gguf.GGUFValueType

    class Reader(gguf.GGUFReader):  # type: ignore[misc,name-defined]
        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            """gguf would return a short array."""
            if offset + np.dtype(dtype).itemsize * int(count) > len(self.data):
                raise EOFError
            return super()._get(offset, dtype, count, override_order)

        def _get_field_parts(self, offset: int, raw_type: int) -> Any:
            """Keeps an array in one part. gguf would make parts of each item, which takes seconds for a vocabulary."""
            if raw_type != value_type.ARRAY or self.byte_order != "I":
                return super()._get_field_parts(offset, raw_type)
            data, end = memoryview(self.data), offset + 12
            item_type, count = struct.unpack_from("<IQ", data, offset)
            if item_type == value_type.STRING:
                for _ in range(count):
                    end += 8 + struct.unpack_from("<Q", data, end)[0]
            else:
                end += count * np.dtype(self.gguf_scalar_to_np[item_type]).itemsize
            return end - offset, [self._get(offset, np.uint8, end - offset)], [0], [value_type.ARRAY]

        def _build_tensors(self, start: int, fields: list[Any]) -> None:
            """Leaves them unmapped, and unchecked until an error can name them."""
            self.tensor_fields = fields

    return Reader(path)


def _stored_tensor(field: Any, data_offset: int, file_size: int) -> StoredTensor:
    *_, extents, type_id, offset = (part.tolist() for part in field.parts)
    try:
        if not 1 <= len(extents) <= _MOST_AXES or max(extents) >> 40:
            raise LayoutError(f"ggml has no tensor with the extents {extents[: _MOST_AXES + 1]}.")
        tensor = StoredTensor(field.name, tuple(extents[::-1]), current_type(type_id[0]), data_offset + offset[0])
        end = tensor.offset + tensor.nbytes
    except LayoutError as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise LayoutError(f"Tensor {field.name} is damaged, or from another version of ggml. {cause}.") from None
    if end > file_size:
        raise LayoutError(
            f"The file is truncated: tensor {field.name} ends at byte {end:,}, but the file has {file_size:,}. "
            "Download or write it again."
        )
    return tensor


def read_gguf(path: str) -> Gguf:
    """Errors do not name the file."""
    with open(path, "rb") as file:
        if (start := file.read(24))[:4] != MAGIC:
            raise LayoutError(
                f"The file is not GGUF: it {f'begins with {start!r}' if start else 'is empty'}. "
                "Check the download; llama.cpp's convert_hf_to_gguf.py makes GGUF from safetensors."
            )
    try:
        reader = _reader(path)
        fields = [field for name, field in reader.fields.items() if not name.startswith("GGUF.")]
        is_array = gguf_package().GGUFValueType.ARRAY
        settings = {field.name: _setting(field) for field in fields if field.types[0] != is_array}
    except (EOFError, OverflowError, struct.error):
        raise LayoutError("The file is truncated or damaged: it ends within its header. Download it again.") from None
    except (KeyError, ValueError) as error:
        raise LayoutError(f"The file's header is damaged, or of an unknown version ({error}).") from None
    if reader.byte_order != "I":
        raise LayoutError("The file is big-endian. Convert it with gguf-convert-endian.")
    if (parts := settings.get("split.count", 1)) not in (0, 1):
        raise LayoutError(
            f"The file is one of {parts} parts of a split GGUF. Join them with llama-gguf-split --merge FIRST_PART OUT."
        )
    tensors = [_stored_tensor(field, int(reader.data_offset), os.path.getsize(path)) for field in reader.tensor_fields]
    if len({tensor.name for tensor in tensors}) < len(tensors):
        raise LayoutError("The file's header is damaged: two tensors have the same name.")
    records = {field.name: b"".join(part.tobytes() for part in field.parts) for field in fields}
    return Gguf(path, settings, records, int(reader.alignment), tensors)


def _setting(field: Any) -> Any:
    """llama.cpp does not ask that text be UTF-8."""
    value = field.parts[-1]
    return value.tobytes().decode(errors="replace") if field.types[0].name == "STRING" else value.item()


def _text(text: str) -> bytes:
    encoded = text.encode(errors="replace")
    return struct.pack("<Q", len(encoded)) + encoded


def _record(key: str, value: int | str) -> bytes:
    value_type = gguf_package().GGUFValueType
    if isinstance(value, str):
        return _text(key) + struct.pack("<I", value_type.STRING) + _text(value)
    return _text(key) + struct.pack("<II", value_type.UINT32, value)


def header(source: Gguf, kinds: Sequence[BlockType], settings: Mapping[str, int | str]) -> bytes:
    """All that comes before the data, once the tensors have these types. Each tensor is then padded to `alignment`.

    The metadata is copied as bytes, which gguf's writer cannot do: it refuses empty arrays and text that is not UTF-8.
    """
    records = source.records | {key: _record(key, value) for key, value in settings.items()}
    parts, offset = [MAGIC, struct.pack("<IQQ", _VERSION, len(kinds), len(records)), *records.values()], 0
    for tensor, kind in zip(source.tensors, kinds, strict=True):
        rank = len(tensor.shape)
        parts += [_text(tensor.name), struct.pack(f"<I{rank}QIQ", rank, *tensor.shape[::-1], kind.id, offset)]
        offset += tensor._replace(kind=kind).nbytes
        offset += -offset % source.alignment
    return b"".join(parts)
