"""ggml's tensor: a type, extents and strides over part of a pool, and a record of how it was made."""

import math
from typing import Any

import numpy as np

from .._api import pack
from .._dtypes import resolve_dtype
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array
from . import _geometry
from ._buffers import as_bytes
from ._geometry import MAX_DIMS, Dims, padded_extents, whole_number, whole_numbers
from ._pool import ObjectType, Pool
from ._traits import TypeTraits, traits
from ._types import BlockType, row_bytes

_STRUCT_BYTES = 336
_NAME_BYTES = 63
_OP_PARAMS = 16
# What each operation adds to its source's name.
_SUFFIXES = {"VIEW": "view", "RESHAPE": "reshaped", "PERMUTE": "permuted", "TRANSPOSE": "transposed", "CONT": "cont"}


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or "\0" in name or len(name.encode(errors="replace")) > _NAME_BYTES:
        raise LayoutError(f"The name is {name!r}. Pass a string of at most {_NAME_BYTES} bytes in UTF-8, without NUL.")
    return name


class Tensor:
    """Made by `Context.new_tensor` and by the methods of another tensor. It keeps its pool alive.

    `flags` and `extra` are the caller's to set. So are `name`, and `data` in a `no_alloc` context.
    """

    def __init__(
        self, pool: Pool, kind: BlockType, ne: Dims, nb: Dims, name: str, base: "Tensor | None" = None, offset: int = 0
    ) -> None:
        """With a `base`, a view of that tensor from `offset` on."""
        self._pool, self._type, self._ne, self._nb = pool, kind, ne, nb
        self._name = _checked_name(name)
        self._view_src: Tensor | None = base and (base.view_src or base)
        self._view_offs: int = base.view_offs + offset if base else 0
        self._op = "NONE"
        self._op_params: Dims = ()
        self._src: tuple[Tensor, ...] = ()
        self._buffer: Any = None
        self.flags = 0
        self.extra: Any = None
        if self._view_src and self._view_offs + self.nbytes > self._view_src.nbytes:
            raise LayoutError(
                f"The view is out of bounds: with ne {ne} and nb {nb} it spans {self.nbytes} bytes from offset "
                f"{self._view_offs}, but the tensor that owns the data has {self._view_src.nbytes}. "
                "Lower the extents, the strides or the offset."
            )
        has_data = base is None and not pool.no_alloc
        memory = pool.allocate(ObjectType.TENSOR, _STRUCT_BYTES + (self.nbytes if has_data else 0))
        self._data = memory[_STRUCT_BYTES:] if has_data else None

    def __repr__(self) -> str:
        return f"<Tensor {self._name!r}: {self._type.type_name}, ne={self._ne}, nb={self._nb}, op={self._op}>"

    @property
    def type(self) -> TypeTraits:
        """The type's traits, which are also accepted wherever a type is."""
        return traits(self._type)

    @property
    def ne(self) -> Dims:
        """Four extents, innermost first: NumPy's shape reversed."""
        return self._ne

    @property
    def nb(self) -> Dims:
        """Four strides in bytes. nb[0] is from one block to the next."""
        return self._nb

    @property
    def nbytes(self) -> int:
        """The span from the first byte to the last, with any gaps."""
        return _geometry.span(self._type, self._ne, self._nb)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = _checked_name(name)

    @property
    def data(self) -> Array | None:
        """The `nbytes` bytes, as flat `uint8`. In a `no_alloc` context it is None until a buffer is assigned."""
        whole = (self._view_src or self)._data
        return None if whole is None else whole[self._view_offs : self._view_offs + self.nbytes]

    @data.setter
    def data(self, buffer: Any) -> None:
        if self._view_src or not self._pool.no_alloc:
            raise LayoutError(
                "data can be assigned only in a no_alloc context, and not to a view. "
                "To fill this tensor, write to tensor.data[:] or tensor.numpy()[...]."
            )
        memory = as_bytes(buffer, "data")
        if memory.size != self.nbytes:
            raise BufferSizeError(f"Expected {self.nbytes} bytes for {self!r}, got {memory.size}.")
        self._data, self._buffer = memory, buffer

    @property
    def buffer(self) -> Any:
        """What was assigned to `data`. As in ggml, None for a tensor whose bytes are in the pool."""
        return (self._view_src or self)._buffer

    @property
    def op(self) -> str:
        """ggml's name for what made it: NONE, VIEW, RESHAPE, PERMUTE, TRANSPOSE or CONT."""
        return self._op

    @property
    def op_params(self) -> Dims:
        """Sixteen int32: a view's offset, low word first, or a permutation's axes; then zeros."""
        return self._op_params + (0,) * (_OP_PARAMS - len(self._op_params))

    @property
    def src(self) -> "tuple[Tensor, ...]":
        """The tensors that `op` was applied to."""
        return self._src

    @property
    def view_src(self) -> "Tensor | None":
        """For a view, the tensor that owns the bytes; never another view."""
        return self._view_src

    @property
    def view_offs(self) -> int:
        """Where in `view_src` a view starts, in bytes."""
        return self._view_offs

    def view(self, ne: Any, nb: Any = None, offset: int = 0) -> "Tensor":
        """Other extents and strides over the same bytes, from `offset` bytes in.

        `nb` is the strides from nb[1] on, as `ggml_view_2d` and its kin take them, or all from nb[0] on. None is dense.
        """
        given = whole_numbers(ne, "ne")
        extents, offset = padded_extents(given), whole_number(offset, "offset")
        steps = () if nb is None else whole_numbers(nb, "nb")
        if len(given) <= len(steps) <= MAX_DIMS and steps[0] == self._type.type_size:
            steps = steps[1:]
        elif nb is not None and len(steps) != len(given) - 1:
            raise LayoutError(
                f"nb is {steps}, but ne has {len(given)} axes. Pass the {len(given) - 1} strides from nb[1] on, or all "
                f"of them starting with the type's size, {self._type.type_size}. To move axis 0, use permute."
            )
        words = tuple(np.array([offset], "<u8").view("<i4").tolist())
        return self._derive("VIEW", extents, _geometry.strides(self._type, extents, steps), words, offset)

    def reshape(self, ne: Any) -> "Tensor":
        """A view of a contiguous tensor with other extents."""
        extents = padded_extents(whole_numbers(ne, "ne"))
        if not _geometry.is_contiguous(self._type, self._ne, self._nb):
            raise LayoutError(f"Only a contiguous tensor can be reshaped, and {self!r} is not. Call cont() first.")
        if math.prod(extents) != math.prod(self._ne):
            raise LayoutError(
                f"ne {extents} has {math.prod(extents)} values, but the tensor has {math.prod(self._ne)}. "
                "A reshape keeps the count; for a part, use view."
            )
        return self._derive("RESHAPE", extents, _geometry.strides(self._type, extents))

    def permute(self, *axes: int) -> "Tensor":
        """A view in which axis i goes to position axes[i]: ggml's convention, the inverse of NumPy's."""
        places = whole_numbers(axes, "axes")
        if not 1 <= len(places) <= MAX_DIMS or sorted(places) != list(range(len(places))):
            raise LayoutError(
                f"axes is {places}. Pass 0, 1, 2 and 3 in any order; axes left off the end stay in place."
            )
        places += tuple(range(len(places), MAX_DIMS))
        return self._move_axes("PERMUTE", places, places)

    def transpose(self) -> "Tensor":
        """A view with axes 0 and 1 swapped."""
        return self._move_axes("TRANSPOSE", (1, 0, 2, 3), ())

    def cont(self) -> "Tensor":
        """A contiguous copy in the same pool. ggml copies when a graph runs; this copies now, if there is data."""
        result = self._derive("CONT", self._ne, _geometry.strides(self._type, self._ne))
        if result.data is not None and result.nbytes:
            pack(self.numpy(), "linear", out=result.data)
        return result

    def numpy(self) -> Array:
        """The same memory as an array, whose shape is `ne` reversed, without leading ones.

        A quantized tensor gives `uint8` with a row's bytes on the last axis, which is what `dequantize` takes.
        """
        data, kind = self.data, self._type
        if data is None:
            raise LayoutError(f"{self!r} has no data, because its context is no_alloc. Assign a buffer to data first.")
        rank = max((axis + 1 for axis, extent in enumerate(self._ne) if extent != 1), default=1)
        shape, steps = list(self._ne[:rank]), list(self._nb[:rank])
        if kind.is_quantized:
            shape[0], steps[0] = row_bytes(kind, shape[0]), 1
        return np.ndarray(shape[::-1], resolve_dtype(kind._dtype or "uint8"), data, strides=steps[::-1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self._type.is_quantized:
            raise LayoutError(
                f"{self!r} holds blocks, not numbers. Pass dequantize(tensor.numpy(), tensor.type) for its values, "
                "or tensor.numpy() for its bytes."
            )
        array = self.numpy()
        if copy is False and dtype is not None and dtype != array.dtype:
            raise LayoutError(f"The tensor is {array.dtype}, and cannot be read as {dtype} without a copy.")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def _move_axes(self, op: str, places: Dims, params: Dims) -> "Tensor":
        if self._type.is_quantized and places[0] != 0:
            raise LayoutError(
                f"A {self._type.type_name} tensor cannot be transposed: its blocks run along axis 0, which must stay "
                "in place. Dequantize it, transpose the values, and quantize those."
            )
        origins = [places.index(place) for place in range(MAX_DIMS)]
        return self._derive(op, tuple(self._ne[i] for i in origins), tuple(self._nb[i] for i in origins), params)

    def _derive(self, op: str, ne: Dims, nb: Dims, params: Dims = (), offset: int = 0) -> "Tensor":
        name = f"{self._name} ({_SUFFIXES[op]})".encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore")
        result = Tensor(self._pool, self._type, ne, nb, name, None if op == "CONT" else self, offset)
        result._op, result._op_params, result._src = op, params, (self,)
        return result
