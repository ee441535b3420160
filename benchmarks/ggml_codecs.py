"""Times tensorpack.ggml beside gguf, libggml and libgguf, on one thread, and compares the searched encoders' errors.

    python benchmarks/ggml_codecs.py [encode] [decode] [interleave] [error] [--types q4_K ...] [--rows N]

ggml_importance.py does the same with an importance matrix.
Every contender allocates its result. A peer that is absent, or lacks a type, gets a dash. ggml_peers.py says where
libggml and the model come from. The exit status is 1 if a target was measured and missed.
"""

import argparse
import importlib.util
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gguf
import numpy as np

import ggml_peers
import timing
from tensorpack import ggml

ROWS, ROW_LENGTH = 576, 1536  # a matrix of SmolLM2-135M
SEARCHED = ("q2_K", "q3_K", "q4_K", "q5_K", "q6_K", "iq4_nl", "iq4_xs")
PEERS = ("gguf", "libggml", "libgguf")
LAYOUTS = {
    "q4_0": ("4x4", "4x8", "8x8"),
    "q8_0": ("4x4", "4x8"),
    "q2_K": ("8x8",),
    **dict.fromkeys(("q4_K", "q5_K", "q6_K"), ("8x4", "8x8")),
    **dict.fromkeys(("iq4_nl", "mxfp4"), ("4x4", "8x8")),
}
# The least speed, as a multiple of a peer's.
TARGETS = {
    **{("encode", name, "gguf"): 15 for name in ("q4_0", "q8_0")},
    **{("encode", name, "libggml"): 8 for name in ("q4_K", "q6_K")},
    **{("decode", name, "gguf"): 8 for name in ("q4_0", "q8_0")},
    **{("decode", name, "gguf"): 15 for name in ("q4_K", "q6_K")},
    **{("decode", name, "libggml"): 1 / 1.1 for name in ("q4_0", "q8_0", "q4_K", "q5_K", "q6_K")},
}
MOST_TIMES_MEMCPY = 3
MOST_ERROR_RATIO = 1.002

Row = tuple[list[str], bool]  # the cells, and whether a target was missed


def contenders(verb: str, source: np.ndarray, name: str) -> dict[str, timing.Call]:
    """`verb` is quantize or dequantize. Leaves out the peers that cannot do it."""
    kind = ggml.traits(name)
    calls = {"tensorpack": partial(getattr(ggml, verb), source, name)}
    calls["gguf"] = lambda: getattr(gguf, verb)(source, gguf.GGMLQuantizationType(kind.id))
    if (library := ggml_peers.libggml()) and kind.id < library.TYPE_COUNT and (name, verb) != ("iq1_m", "quantize"):
        calls["libggml"] = partial(getattr(library, verb), source, name)
    if importlib.util.find_spec("libgguf"):
        calls["libgguf"] = partial(getattr(importlib.import_module("libgguf"), f"{verb}_rows"), source, kind.id)
    for peer in set(calls) - {"tensorpack"}:
        try:
            calls[peer]()
        except (NotImplementedError, ValueError, StopIteration):
            del calls[peer]
    return calls


def speed_row(table: str, name: str, count: int, calls: dict[str, timing.Call]) -> Row:
    seconds = timing.best_seconds(calls, rounds=5)
    ratios = {peer: seconds[peer] / seconds["tensorpack"] for peer in PEERS if peer in seconds}
    cells = [name, f"{count / seconds['tensorpack'] / 1e9:.2f}"]
    cells += [f"{ratios[peer]:.1f}" if peer in ratios else "-" for peer in PEERS]
    return cells, any(ratio < TARGETS.get((table, name, peer), 0) for peer, ratio in ratios.items())


def encode(x: np.ndarray, names: list[str]) -> Iterator[Row]:
    yield ["Encode", "Gelem/s", *(f"x {peer}" for peer in PEERS)], False
    for name in names:
        if ggml.traits(name).from_float_ref:
            yield speed_row("encode", name, x.size, contenders("quantize", x, name))


def decode(x: np.ndarray, names: list[str]) -> Iterator[Row]:
    yield ["Decode", "Gelem/s", *(f"x {peer}" for peer in PEERS)], False
    for name in names:
        data = ggml.quantize(x, name, importance=np.ones(ROW_LENGTH))
        yield speed_row("decode", name, x.size, contenders("dequantize", data, name))


def interleave(x: np.ndarray, names: list[str]) -> Iterator[Row]:
    yield ["Time over memcpy's", "Layout", "interleave", "deinterleave"], False
    for name in names:
        for layout in LAYOUTS.get(name, ()):
            arguments = (data := ggml.quantize(x, name), name, *map(int, layout.split("x")))
            calls = {verb.__name__: partial(verb, *arguments) for verb in (ggml.interleave, ggml.deinterleave)}
            ratios = timing.times_memcpy(calls, 2 * data.nbytes, rounds=25).values()
            yield [name, layout, *(f"{ratio:.1f}" for ratio in ratios)], max(ratios) > MOST_TIMES_MEMCPY


def error(x: np.ndarray, names: list[str]) -> Iterator[Row]:
    yield ["RMS error over libggml's", "Gaussian", "Real weights (worst of layers 0, 10, 20, 29)"], False
    library = ggml_peers.libggml()
    if library is None:
        return

    def ratio(values: np.ndarray, name: str) -> float:
        encodings = (encoder.quantize(values.astype(np.float32), name) for encoder in (ggml, library))
        ours, theirs = (ggml_peers.rms_error(library.dequantize(data, name), values) for data in encodings)
        return ours / theirs

    layers = [ggml_peers.real_weights(layer) for layer in (0, 10, 20, 29)] if ggml_peers.model_folder() else []
    for name in filter(SEARCHED.__contains__, names):
        worst = max((ratio(weights, name) for weights in layers), default=0)
        yield [name, f"{ratio(x, name):.3f}", f"{worst:.3f}" if layers else "-"], worst > MOST_ERROR_RATIO


def main() -> int:
    tables = {table.__name__: table for table in (encode, decode, interleave, error)}
    quantized = [kind.type_name for kind in map(ggml.traits, range(43)) if kind.is_quantized]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)} (default: all)")
    parser.add_argument("--types", nargs="+", choices=quantized, default=quantized, metavar="TYPE")
    parser.add_argument("--rows", type=int, default=ROWS, help="a multiple of 8 (default: %(default)s)")
    parser.add_argument("--json", type=Path, help="also write the tables to this file")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no such table: {', '.join(unknown)}")
    if options.rows <= 0 or options.rows % 8:
        parser.error("--rows must be a positive multiple of 8")
    os.environ.update(TENSORPACK_NUM_THREADS="1", LIBGGUF_NUM_THREADS="1")

    print(f"{timing.machine()}, one thread, {options.rows} x {ROW_LENGTH} values")
    x = timing.placed(np.random.default_rng(0).normal(0, 0.2, (options.rows, ROW_LENGTH)).astype(np.float32))
    results, any_missed = {}, False
    for title in options.tables or tables:
        print()
        for cells, missed in tables[title](x, options.types):
            print("| " + " | ".join(cells) + " |" + " MISSED" * missed, flush=True)
            if title not in results:
                print("|---" * len(cells) + "|")
            results.setdefault(title, []).append(cells)
            any_missed |= missed
    timing.write_json(options.json, results)
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
