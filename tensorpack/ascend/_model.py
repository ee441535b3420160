"""`Model`: what AscendCL reports about a model's inputs."""

import difflib
import hashlib
import re
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape, whole_number
from .._errors import LayoutError
from ._input import Input

_LONGEST_NAME = 127  # bytes
_SUFFIX_LENGTH = 8


class Dims(NamedTuple):
    """The counterpart of `aclmdlIODims`."""

    name: str
    dims: Shape


class IndexRangeError(LayoutError, IndexError):
    """The model has no input of this index."""


class Model:
    """The inputs of a model, described by hand: no .om file is read.

    >>> model = Model([Input("images", (-1, 3, 224, 224), "float16", gears=[1, 8])])
    >>> model.input_dims(0).dims, model.input_size(0)
    ((-1, 3, 224, 224), 2408448)
    >>> model.layout(0, batch=8)
    Layout('LINEAR', (8, 3, 224, 224), 'float16')
    """

    def __init__(self, inputs: Iterable[Input], *, model_id: int = 1) -> None:
        self._inputs = _checked_inputs(inputs)
        self._model_id = whole_number(model_id)
        if self._model_id is None or not 0 <= self._model_id < 2**32:
            raise LayoutError(f"model_id is {model_id!r}. Pass a whole number from 0 to 2**32 - 1.")
        self._names = tuple(map(self._reported_name, range(len(self._inputs))))
        if len({(each._dynamic, frozenset(each.gears or ())) for each in self._inputs if each._dynamic}) > 1:
            warnings.warn("The inputs differ in their dynamic axes or gears, but a model has one set.", stacklevel=2)

    def input_dims(self, index: int) -> Dims:
        """As `aclmdlGetInputDims`. With static AIPP, the dims are the image's: n, h, w and its channels."""
        return Dims(self._names[self._checked(index)], self._inputs[index]._reported_dims(as_stored=False))

    def input_dims_v2(self, index: int) -> Dims:
        """As `aclmdlGetInputDimsV2`. With static AIPP, the dims multiply to the image's size in bytes."""
        return Dims(self._names[self._checked(index)], self._inputs[index]._reported_dims(as_stored=True))

    def input_size(self, index: int) -> int:
        """The bytes to allocate. For a dynamic input, those of the largest gear, or 0 without gears."""
        return self._inputs[self._checked(index)]._nbytes()

    def layout(
        self, index: int, *, batch: int | None = None, size: tuple[int, int] | None = None
    ) -> Layout | ImageLayout:
        """The layout to `pack` into. A dynamic input needs the `batch` or the (height, width) `size` of this run."""
        tensor = self._inputs[self._checked(index)]
        try:
            return tensor._layout(batch, size)
        except LayoutError as error:
            raise LayoutError(f"Input {self._names[index]!r}: {error}") from None

    def real_name(self, name: str) -> str:
        """As `aclmdlGetTensorRealName`: the name behind a shortened one. A real name maps to itself."""
        real_names = [tensor.name for tensor in self._inputs]
        if name in real_names:
            return name
        for index, real in enumerate(real_names):
            # Any suffix or none, so that names from the vendor's runtime map back too.
            if self._names[index] != real and re.fullmatch(rf"{self._stem(index)}(_\w+)?", str(name)):
                return real
        close = difflib.get_close_matches(str(name), self._names, n=3, cutoff=0)
        raise LayoutError(f"No input is named {name!r}. The nearest names are {', '.join(map(repr, close))}.")

    def _checked(self, index: object) -> int:
        number = whole_number(index)
        if number is None or not 0 <= number < len(self._inputs):
            raise IndexRangeError(f"The index is {index!r}, but the inputs count from 0 to {len(self._inputs) - 1}.")
        return number

    def _stem(self, index: int) -> str:
        return f"acl_modelId_{self._model_id}_input_{index}"

    def _reported_name(self, index: int) -> str:
        real = self._inputs[index].name
        encoded = real.encode(errors="surrogatepass")
        if len(encoded) <= _LONGEST_NAME:
            return real
        # The vendor's suffixes are random. A hash gives the same name in every run.
        name = first = f"{self._stem(index)}_{_suffix(encoded)}"
        while any(tensor.name == name for tensor in self._inputs):
            name = f"{first}_{_suffix(name.encode())}"
        return name

    def __repr__(self) -> str:
        return f"Model({list(self._inputs)!r}, model_id={self._model_id})"


def _suffix(seed: bytes) -> str:
    return hashlib.sha256(seed).hexdigest()[:_SUFFIX_LENGTH]


def _checked_inputs(inputs: object) -> tuple[Input, ...]:
    checked = tuple(inputs) if isinstance(inputs, Iterable) else ()
    if not checked or not all(isinstance(tensor, Input) for tensor in checked):
        raise LayoutError(f"inputs is {inputs!r}. Pass a list of one or more Input(name, dims, dtype).")
    names = [tensor.name for tensor in checked]
    if twice := [name for name in names if names.count(name) > 1]:
        raise LayoutError(f"Two inputs are named {twice[0]!r}. Give each its own name.")
    return checked
