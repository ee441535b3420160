"""Block-scaled and 4-bit weights, as a multiple of a memcpy of the bfloat16 matrix, beside any installed torchao."""

import argparse
import importlib.util
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np

import tensorpack as tp
import timing

Case = tuple[str, dict[str, timing.Call]]
SCHEMES = {
    "nvfp4": ("fp4", None),
    "mxfp4": ("fp4", None),
    "mxfp8": ("fp8", None),
    "fp8": ("fp8", (128, 128)),
    "int4": ("int4", (128,)),
}
MOVES = [("awq", "gptq"), ("gptq", "awq"), ("gptq", "linear"), ("linear", "awq"), ("gptq", "marlin")]


def torchao_calls(w: np.ndarray, scheme: str) -> tuple[timing.Call, timing.Call] | None:
    """To quantize, and to dequantize, in eager mode on one thread."""
    if scheme not in ("nvfp4", "mxfp4", "mxfp8") or not importlib.util.find_spec("torchao"):
        return None
    import torch
    from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

    torch.set_num_threads(1)
    x = torch.from_numpy(w.view("int16")).view(torch.bfloat16)

    def quantize() -> object:
        if scheme != "nvfp4":
            return mx_tensor.MXTensor.to_mx(x, torch.float8_e4m3fn if scheme == "mxfp8" else torch.float4_e2m1fn_x2, 32)
        overall = nvfp4_tensor.per_tensor_amax_to_scale(x.abs().max())
        return nvfp4_tensor.NVFP4Tensor.to_nvfp4(x, per_tensor_scale=overall)

    return quantize, partial(quantize().dequantize, torch.bfloat16)


def with_threads(call: partial, peer: timing.Call | None = None) -> dict[str, timing.Call]:
    calls = {timing.OURS: partial(call, threads=1), "2 threads": partial(call, threads=2)}
    return calls | ({"torchao": peer} if peer else {})


def quantize(w: np.ndarray, scheme: str, layout: tp.Layout, out: np.ndarray, threads: int) -> tp.BlockScales:
    scales = tp.BlockScales.of(w, scheme, block=SCHEMES[scheme][1], threads=threads)
    tp.pack(w, layout, scale=scales, out=out, threads=threads)
    return scales


def cases(w: np.ndarray, peers: bool) -> Iterator[Case]:
    back = np.empty_like(w)
    for scheme, (dtype, _) in SCHEMES.items():
        layout = tp.Layout("linear", w.shape, dtype)
        codes, (their_quantize, their_dequantize) = layout.empty(), (peers and torchao_calls(w, scheme)) or (None, None)
        scales = quantize(w, scheme, layout, codes, 1)
        yield f"quantize {scheme}", with_threads(partial(quantize, w, scheme, layout, codes), their_quantize)
        dequantize = partial(tp.unpack, codes, layout, scale=scales, dtype="bf16", out=back)
        yield f"dequantize {scheme}", with_threads(dequantize, their_dequantize)

    out = np.empty_like(codes)
    for before, after in MOVES:
        move = partial(tp.repack, codes, tp.Layout(before, w.shape, "uint4"), after, out=out)
        yield f"{before} to {after}", with_threads(move)
    for name in ("gptq", "awq"):
        dequantize = partial(tp.unpack, codes, tp.Layout(name, w.shape, "uint4"), scale=scales, zero_point=8)
        yield f"dequantize {name}", with_threads(partial(dequantize, dtype="bf16", out=back))

    source, target = tp.Layout("linear", w.shape, "fp8"), tp.Layout("fractal_nz", w.shape, "int8")
    codes, rows = source.empty(), np.abs(w).max(axis=1).astype("float32") / 127
    options = {"source_scale": quantize(w, "fp8", source, codes, 1), "scale": rows, "channel_axis": 0}
    yield "fp8 to int8 NZ", with_threads(partial(tp.repack, codes, source, target, out=target.empty(), **options))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, default=(4096, 4096), metavar=("N", "K"))
    parser.add_argument("--no-peers", action="store_true", help="leave torchao out")
    parser.add_argument("--json", type=Path, help="also save the results here")
    arguments = parser.parse_args()

    w = (np.random.default_rng(0).standard_normal(arguments.shape, np.float32) / 50).astype(ml_dtypes.bfloat16)
    print(f"{timing.machine()}. Times a memcpy of the {w.shape} matrix. Quantizing includes finding the scales.")
    results = {}
    for name, calls in cases(w, not arguments.no_peers):
        ratios = results[name] = timing.times_memcpy(calls, 2 * w.nbytes, rounds=5)
        print(f"{name:20}", *(f"{who} {ratio:6.2f}  " for who, ratio in ratios.items()))
    timing.write_json(arguments.json, results)


if __name__ == "__main__":
    main()
