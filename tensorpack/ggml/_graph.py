"""The tensors that some results depend on, listed as ggml's graphs list them."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._errors import LayoutError
from ._pool import ObjectType, Pool
from ._tensor import Tensor

_CAPACITY = 2048
_GRAPH_BYTES = 82_576  # ggml's struct, lists and hash table for that many
_FLAG_COMPUTE = 16


@dataclass(frozen=True)
class Graph:
    """`nodes` were made by an operation and `leafs` were not. Every tensor comes after its sources."""

    nodes: tuple[Tensor, ...]
    leafs: tuple[Tensor, ...]


def _sources_first(results: tuple[Tensor, ...]) -> Iterator[Tensor]:
    """Depth first, without recursion: a chain may be longer than Python's stack is deep."""
    seen = set()
    pending = [(tensor, False) for tensor in reversed(results)]
    while pending:
        tensor, sources_done = pending.pop()
        if sources_done:
            yield tensor
        elif tensor not in seen:
            seen.add(tensor)
            pending += [(tensor, True), *((source, False) for source in reversed(tensor.src))]


def build_graph(pool: Pool, results: tuple[Tensor, ...]) -> Graph:
    for result in results:
        if not isinstance(result, Tensor):
            raise LayoutError(f"Got a {type(result).__name__}, not a Tensor. Pass each tensor as its own argument.")
    ordered = list(_sources_first(results))
    graph = Graph(tuple(t for t in ordered if t.src), tuple(t for t in ordered if not t.src))
    if max(len(graph.nodes), len(graph.leafs)) > _CAPACITY:
        raise LayoutError(
            f"These tensors need {len(graph.nodes)} nodes and {len(graph.leafs)} leafs, but a graph holds "
            f"{_CAPACITY} of each. Split them over several graphs."
        )
    pool.allocate(ObjectType.GRAPH, _GRAPH_BYTES)
    for prefix, tensors in (("node", graph.nodes), ("leaf", graph.leafs)):
        for number, tensor in enumerate(tensors):
            tensor.name = tensor.name or f"{prefix}_{number}"
    for node in graph.nodes:
        node.flags |= _FLAG_COMPUTE
    return graph
