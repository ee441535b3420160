from ..._interop.arrays import Array
from .._interleave import Field

def weave(source: Array, target: Array, fields: tuple[Field, ...], rows: int, undo: bool) -> None: ...
