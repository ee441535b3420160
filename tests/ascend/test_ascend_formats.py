"""Ascend's tensor formats, against a NumPy statement of each and against Huawei's own converters."""

import importlib.util
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import tensorpack as tp
from ascend import WEIGHTS
from support.checks import assert_fast, assert_same, check, refused
from tensorpack import ascend


def split(x, axis, block):
    """Pads an axis with zeros, and makes two of it: (blocks, block)."""
    x = np.pad(x, [(0, -size % block if index == axis else 0) for index, size in enumerate(x.shape)])
    return x.reshape(*x.shape[:axis], -1, block, *x.shape[axis + 1 :])


def stored(name, x, c0=None):
    c0 = 4 if name == "NC1HWC0_C04" else c0 or (32 if x.itemsize == 1 else 16)
    if name == "FRACTAL_NZ":
        return np.einsum("...MmKk->...KMmk", split(split(x, x.ndim - 1, c0), x.ndim - 2, 16)).copy()
    blocked = split(x, 1, c0)
    if name.startswith("FRACTAL_Z"):
        fractals = np.einsum("NnCc...hw->...ChwNnc", split(blocked, 0, 16))
        return fractals.reshape(-1, *fractals.shape[-3:]).copy()
    return np.einsum("nCc...hw->n...Chwc", blocked).copy()


def values(rng, shape, dtype):
    """Never zero, so that a value cannot pass for padding."""
    return rng.integers(1, 127, shape).astype(dtype)


SHAPES = {
    "NC1HWC0": [(1, 1, 1, 1), (2, 3, 5, 7), (1, 32, 4, 9), (2, 70, 3, 11)],
    "NC1HWC0_C04": [(1, 1, 2, 2), (2, 3, 5, 37), (1, 4, 3, 16), (1, 9, 3, 5)],
    "NDC1HWC0": [(1, 1, 1, 1, 1), (2, 3, 4, 5, 7), (1, 33, 2, 3, 9)],
    "FRACTAL_Z": [(1, 1, 1, 1), (16, 32, 3, 3), (20, 3, 7, 7), (33, 70, 1, 1), (17, 35, 2, 3)],
    "FRACTAL_Z_3D": [(1, 1, 1, 1, 1), (16, 32, 3, 3, 3), (19, 35, 2, 1, 3)],
    "FRACTAL_NZ": [(1, 1), (32, 64), (17, 33), (1, 100), (100, 1), (2, 3, 20, 40)],
}
CASES = [(name, shape) for name, shapes in SHAPES.items() for shape in shapes]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
@pytest.mark.parametrize(("name", "shape"), CASES)
def test_both_directions_match_numpy(tier, rng, name, shape, dtype):
    x = values(rng, shape, dtype)
    expected = stored(name, x)
    c0 = 16 if dtype == "float32" and name != "NC1HWC0_C04" else None
    layout = tp.Layout(ascend.format(name, c0), shape, dtype)
    assert layout.storage_shape == expected.shape
    check(tp.pack, x, layout, expected=expected)
    dirty = np.where(expected == 0, np.array(-1, dtype), expected)
    check(tp.unpack, dirty, layout, expected=x)


@pytest.mark.parametrize("c0", [1, 8, 24, 64])
@pytest.mark.parametrize("name", sorted(set(SHAPES) - {"NC1HWC0_C04"}))
def test_c0_can_be_overridden(rng, name, c0):
    x = values(rng, SHAPES[name][-1], "float32")
    format = pickle.loads(pickle.dumps(ascend.format(name.lower(), c0=c0)))
    assert format == ascend.format(getattr(ascend, name), c0=c0) != getattr(ascend, name)
    assert_same(tp.pack(x, format), stored(name, x, c0))


@pytest.mark.parametrize("dtype", ["float32", "int32", "float64"])
@pytest.mark.parametrize("name", sorted(set(SHAPES) - {"NC1HWC0_C04"}))
def test_wide_types_need_c0_and_the_advice_gives_both_rules(rng, name, dtype):
    x = values(rng, SHAPES[name][-1], dtype)
    sent = pickle.loads(pickle.dumps(x))  # as a worker process has it
    for call in (
        lambda: tp.Layout(name.lower(), x.shape, dtype),
        lambda: tp.Layout(name, x.shape, x.dtype, strict=False),
        lambda: tp.Layout(name, sent.shape, sent.dtype),
        lambda: tp.Layout(name.lower().upper(), x.shape, x.dtype),
        lambda: tp.plan(x, pickle.loads(pickle.dumps(getattr(ascend, name)))),
        lambda: tp.pack(sent, name.lower().upper()),
    ):
        with refused("needs c0") as caught:
            call()
    advised = re.findall(r"ascend\.format\(.*?\)", str(caught.value))
    for format, c0 in zip(advised, (32 // x.itemsize, 16), strict=True):
        assert_same(tp.pack(x, eval(format)), stored(name, x, c0))


def test_a_first_release_format_does_not_answer_for_the_name():
    x = np.ones((16, 16), "float32")
    old = pickle.loads(b"ctensorpack._catalog\nnamed_format\n(VFRACTAL_NZ\nNtR.")
    assert old == ascend.FRACTAL_NZ
    assert tp.pack(x, old).shape == (1, 1, 16, 16)
    with refused("needs c0"):
        tp.pack(x, ascend.FRACTAL_NZ)


def test_identify_tries_both_rules():
    found = {layout.format for layout in tp.identify(np.ones(256, "float32"), (16, 16))}
    assert {ascend.format("fractal_nz", c0=8), ascend.format("fractal_nz", c0=16)} <= found


@pytest.mark.parametrize("name", SHAPES)
def test_a_name_is_as_good_as_its_constant(name):
    assert ascend.format(name) is getattr(ascend, name)
    assert tp.Layout(name.lower(), SHAPES[name][0], "int8").format is getattr(ascend, name)


def test_weights_are_quantized_per_output_channel(rng):
    weights = rng.normal(size=(20, 35, 3, 3)).astype("float32")
    scale = np.abs(weights).max(axis=(1, 2, 3)) / np.float32(127)
    expected = stored("FRACTAL_Z", np.rint(weights / scale[:, None, None, None]).astype("int8"))
    assert_same(tp.pack(weights, ascend.FRACTAL_Z, dtype="int8", scale=scale, channel_axis=0), expected)
    with refused("channel_axis"):
        tp.pack(weights, ascend.FRACTAL_Z, dtype="int8", scale=scale)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ascend.format(29), "collide with TensorRT"),
        (lambda: ascend.format("chw32"), "not an Ascend format"),
        (lambda: ascend.format("fractal_z", c0=0), "c0 is 0"),
        (lambda: ascend.format("fractal_z", c0=16.0), "c0 is 16.0"),
        (lambda: ascend.format("nc1hwc0_c04", c0=8), "C0 = 4 by definition"),
        (lambda: tp.pack(np.zeros(40, "int8"), ascend.FRACTAL_NZ), "at least 2 axes"),
        (lambda: tp.Layout(ascend.NC1HWC0, (1, 1, 8, 8, 16), "float16"), "logical shape"),
    ],
)
def test_refusals(call, message):
    with refused(message):
        call()


@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize(("name", "shape"), [(name, shape) for name in WEIGHTS for shape in WEIGHTS[name].values()])
def test_real_weights_run_on_simd_kernels(simd_tier, name, shape, dtype):
    plain, packed = tp.Layout("linear", shape, dtype), tp.Layout(name, shape, dtype)
    assert_fast(tp.plan(plain, packed))
    assert_fast(tp.plan(packed, plain))


@pytest.fixture
def huawei(monkeypatch):
    """Loads a converter from mindstudio-probe (pip install --no-deps mindstudio-probe==26.2.0)."""
    package = importlib.util.find_spec("msprobe")
    if package is None:
        pytest.skip("mindstudio-probe is not installed")
    # By path: importing the package itself would need all of its dependencies.
    root = Path(package.submodule_search_locations[0], "msaccucmp")
    monkeypatch.syspath_prepend(root)

    def load(name):
        path = root / "format_manager" / "builtin_format_convert" / f"convert_{name}.py"
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.convert

    return load


UNPACKERS = {
    "NC1HWC0": "NC1HWC0_to_NCHW",
    "NC1HWC0_C04": "NC1HWC0_to_NCHW",
    "NDC1HWC0": "NDC1HWC0_to_NCDHW",
    "FRACTAL_Z": "FRACTAL_Z_to_NCHW",
    "FRACTAL_NZ": "FRACTAL_NZ_to_ND",
}


@pytest.mark.parametrize("dtype", ["int8", "float16"])
@pytest.mark.parametrize(("name", "shape"), [case for case in CASES if case[0] in UNPACKERS])
def test_huawei_unpacks_what_we_pack(huawei, rng, name, shape, dtype):
    x = values(rng, shape, dtype)
    packed = tp.pack(x, name)
    theirs = huawei(UNPACKERS[name])(list(packed.shape), list(shape), packed.ravel())
    if name.startswith("NC1HWC0"):  # this one keeps the padding channels
        theirs, padding = np.split(theirs, [shape[1]], axis=1)
        assert not padding.any()
    assert_same(theirs.reshape(shape), x)


@pytest.mark.parametrize("shape", SHAPES["FRACTAL_Z"])
def test_huawei_packs_the_same_fractals(huawei, rng, shape):
    x = values(rng, shape, "float16")
    assert_same(tp.pack(x, ascend.FRACTAL_Z), huawei("NCHW_to_FRACTAL_Z")(list(shape), [], x.ravel()))
