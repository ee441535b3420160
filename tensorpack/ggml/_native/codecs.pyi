from ..._interop.arrays import Array
from .._types import BlockType, Limits

def convert(
    source: Array,
    source_type: BlockType,
    target: Array | None,
    target_type: BlockType,
    limits: Limits | None,
    cost: int,
    threads: int | None,
    importance: Array | None = None,
) -> int | None: ...
