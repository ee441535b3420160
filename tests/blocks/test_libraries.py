"""To the byte against the libraries that write such weights. All but ONNX are skipped where they are not installed."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.numerics import BF16, E8M0, FP4, FP8, INT4, UINT4

pytestmark = [pytest.mark.native, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(params=[BF16, "float32"], ids=str)
def w(request, rng):
    """Rows of very different sizes, a block of zeros, and zeros with a sign."""
    x = rng.standard_t(5, (192, 512)) * 0.02 * np.exp2(rng.uniform(-20, 2, (192, 1)))
    x[:128, :128], x[150, ::7] = 0, -0.0
    return x.astype(request.param)


def tensor(x):
    torch = pytest.importorskip("torch")
    return torch.from_numpy(x.view("int16")).view(torch.bfloat16) if x.dtype == BF16 else torch.from_numpy(x)


def same_bytes(ours, theirs):
    import torch

    assert_same(ours.reshape(-1).view("uint8"), theirs.contiguous().reshape(-1).view(torch.uint8).numpy())


@pytest.mark.parametrize("dtype", [INT4, UINT4, FP4, FP8, np.dtype("int8")], ids=str)
@pytest.mark.parametrize(("axis", "block"), [(1, (32,)), (0, (128, 1))])
def test_onnx_blocked_quantize_and_dequantize(w, rng, dtype, axis, block):
    onnx = pytest.importorskip("onnx")
    from onnx.reference import ReferenceEvaluator

    def run(operator, *inputs):
        node = onnx.helper.make_node(operator, ["x", "s", "z"], ["y"], axis=axis, block_size=block[0])
        return ReferenceEvaluator(node, opsets={"": 23}).run(None, dict(zip("xsz", inputs, strict=True)))[0]

    x = w.astype("float32") + 0  # it adds the zero point, which takes the sign off a zero
    values = tp.BlockScales.of(x, "fp8" if dtype == FP8 else "int4", block=block).values
    zeros = rng.integers(0, 1 if dtype in (FP4, FP8) else 8, values.shape).astype("float32").astype(dtype)
    scales, layout = tp.BlockScales(values, block, zero_point=zeros), tp.Layout("linear", x.shape, dtype)
    theirs, ours = run("QuantizeLinear", x, values, zeros), tp.pack(x, layout, scale=scales)
    assert ours.tobytes() == onnx.numpy_helper.from_array(theirs).raw_data
    assert_same(tp.unpack(ours, layout, scale=scales), run("DequantizeLinear", theirs, values, zeros))


@pytest.mark.parametrize("rule", ["floor", "ceil", "rceil", "even"])
@pytest.mark.parametrize("dtype", ["fp8", "fp4"])
def test_torchao_mx(w, dtype, rule):
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    import torch

    kind = torch.float8_e4m3fn if dtype == "fp8" else torch.float4_e2m1fn_x2
    values, codes = mx.to_mx(tensor(w), kind, 32, mx.ScaleCalculationMode[rule.upper()])
    scales, layout = tp.BlockScales.of(w, f"mx{dtype}", rule=rule), tp.Layout("linear", w.shape, dtype)
    same_bytes(scales.values, values)
    same_bytes(tp.pack(w, layout, scale=scales), codes)
    back = tp.unpack(codes, layout, scale=tp.BlockScales(values, (32,)), dtype="bf16")
    same_bytes(back, mx.to_dtype(codes, values, kind, 32, torch.bfloat16))


@pytest.mark.parametrize("shape", [(128, 4), (300, 90), (1, 1)], ids=str)
def test_torchao_swizzle(rng, shape):
    utils = pytest.importorskip("torchao.prototype.mx_formats.utils")
    values = rng.integers(1, 255, shape, np.uint8)
    same_bytes(tp.pack(values.view(E8M0), "swizzle_128x4"), utils.to_blocked(tensor(values)))


def test_modelopt_nvfp4(w):
    qtensor = pytest.importorskip("modelopt.torch.quantization.qtensor")
    theirs, values, overall = qtensor.NVFP4QTensor.quantize(tensor(w), 16)
    scales = tp.BlockScales.of(w, "nvfp4")
    same_bytes(scales.values, values)
    assert scales.global_scale == overall.item()
    same_bytes(tp.pack(w + w.dtype.type(0), "linear", dtype="fp4", scale=scales), theirs._quantized_data)


@pytest.mark.parametrize(
    ("preset", "compressor", "block"),
    [
        ("NVFP4A16", "NVFP4PackedCompressor", (1, 16)),
        ("MXFP4A16", "MXFP4PackedCompressor", (1, 32)),
        ("W4A16", "PackedQuantizationCompressor", (1, 128)),
        ("W4A16_ASYM", "PackedQuantizationCompressor", (1, 128)),
    ],
)
def test_the_recipes_decode_as_compressed_tensors_does(rng, preset, compressor, block):
    compressors = pytest.importorskip("compressed_tensors.compressors")
    from compressed_tensors import quantization

    from test_docs import PROGRAMS

    w, scheme = (
        tensor(rng.normal(0, 0.02, (64, 512)).astype(BF16)),
        quantization.preset_name_to_scheme(preset, ["Linear"]),
    )
    least, most = w.unflatten(1, (-1, block[1])).aminmax(dim=2)
    overall = quantization.utils.generate_gparam(w.min(), w.max()) if "NV" in preset else None
    values, zeros = quantization.utils.calculate_qparams(least, most, scheme.weights, overall)
    layer = {"weight": w, "weight_scale": values.to(w.dtype), "weight_global_scale": overall}
    layer["weight_zero_point"] = zeros if "ASYM" in preset else None
    compressor = getattr(compressors, compressor)
    saved = compressor.compress({name: each for name, each in layer.items() if each is not None}, scheme)

    exec(PROGRAMS["docs/weights.md"], recipes := {})
    arrays = {name: tp.pack(each, "linear") for name, each in saved.items()}
    recipe = recipes[f"compressed_tensors_{'nvfp4' if 'NV' in preset else 'mx' if 'MX' in preset else 'int4'}"]
    ours = recipe(arrays, block[1]) if "W4" in preset else recipe(arrays)
    same_bytes(ours, compressor.decompress(saved, scheme)["weight"].bfloat16())
