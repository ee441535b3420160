from ..._arrays import Array
from .._types import Limits, TypeTraits

def convert(
    source: Array,
    source_type: TypeTraits,
    target: Array | None,
    target_type: TypeTraits,
    limits: Limits | None,
    cost: int,
    threads: int | None,
) -> int | None: ...
