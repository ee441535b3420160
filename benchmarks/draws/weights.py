"""Block-scaled weights: finding their scales, writing and reading them, and moving 4-bit codes between formats."""

import random

import numpy as np

import tensorpack as tp
from timing import placed

from .trial import Draw, Trial, spelled, trial_of
from .types import dtype_named

# The codes' type, and the blocks where the scheme leaves them open.
SCHEMES = {
    "nvfp4": ("fp4", [None]),
    "mxfp4": ("fp4", [None]),
    "mxfp8": ("fp8", [None]),
    "fp8": ("fp8", [(128, 128), (128,)]),
    "int8": ("int8", [(32,), (128,), (128, 1)]),
    "int4": ("int4", [(32,), (64,), (128,), (128, 1)]),
}
CODE_FORMATS = ("linear", "gptq", "awq", "marlin")


def matrix_shape(rng: random.Random) -> tuple[int, int]:
    rows, columns = (rng.choice([2 ** rng.randrange(8, 13), 128 * rng.randrange(2, 32)]) for _ in range(2))
    return rows, columns


def draw_move(rng: random.Random) -> Draw:
    shape, names = matrix_shape(rng), rng.sample(CODE_FORMATS, 2)
    source, target = (tp.Layout(name, shape, "uint4") for name in names)

    def prepare() -> Trial:
        return trial_of(placed(np.random.default_rng(0).integers(0, 256, source.nbytes, np.uint8)), source, target)

    kinds = {"call": "move", "scheme": "none", "formats": ">".join(names), "weights": "uint4"}
    return Draw(f"move {'>'.join(names)} {spelled(shape)}", kinds, source.nbytes, prepare)


def draw(rng: random.Random) -> Draw:
    verb = rng.choice(["scales", "write", "write", "read", "read", "move"])
    if verb == "move":
        return draw_move(rng)
    shape, scheme = matrix_shape(rng), rng.choice(list(SCHEMES))
    codes, block = SCHEMES[scheme][0], rng.choice(SCHEMES[scheme][1])
    dtype = rng.choice(["bfloat16", "bfloat16", "float16", "float32"])
    format = rng.choice(CODE_FORMATS) if codes == "int4" and verb != "scales" else "linear"

    def prepare() -> Trial:
        period = np.random.default_rng(0).standard_normal(100_003).astype(dtype_named(dtype))
        weights, layout = placed(np.resize(period, shape), 16), tp.Layout(format, shape, codes, strict=False)

        def find_scales() -> tp.BlockScales:
            return tp.BlockScales.of(weights, scheme, block=block, threads=1)

        if verb == "scales":
            return Trial(lambda: find_scales().values, weights.nbytes, lambda: "")
        writing = trial_of(weights, None, layout, scale=find_scales())
        if verb == "write":
            return writing
        return trial_of(writing.call(), layout, "linear", source_scale=find_scales(), dtype=dtype)

    name = f"{scheme} {spelled(block)}" if block else scheme
    kinds = {"call": verb, "scheme": name, "formats": format, "weights": dtype}
    nbytes = shape[0] * shape[1] * dtype_named(dtype).itemsize
    return Draw(f"{verb} {name} {format} {dtype} {spelled(shape)}", kinds, nbytes, prepare)
