import mmap
import subprocess
import sys
from multiprocessing import shared_memory
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack
from support.processes import run_python
from tensorpack._interop.arrays import as_array

X = (np.arange(2 * 3 * 4 * 5) % 16).astype(np.int8).reshape(2, 3, 4, 5)
LAYOUT, PACKED = tp.Layout("chw4", X.shape, "int8"), vendor_pack(X, "CHW4")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float16", "int8"])
def test_pytorch_in_and_out_without_a_copy(torch, name):
    x = X.astype(getattr(ml_dtypes, name, name))
    tensor = torch.from_numpy(X).float().contiguous(memory_format=torch.channels_last).to(getattr(torch, name))
    assert not tensor.is_contiguous() and as_array(tensor).ctypes.data == tensor.data_ptr()
    packed = torch.ones(2, 4, 5, 16).to(tensor.dtype)
    assert tp.pack(tensor, "hwc16", out=packed, strict=False) is packed
    assert packed.view(torch.uint8).numpy().tobytes() == vendor_pack(x, "HWC16").tobytes()
    back = torch.zeros_like(tensor)
    assert tp.unpack(packed, "hwc16", X.shape, out=back, strict=False) is back
    assert np.array_equal(back.float().numpy(), X)


def test_pytorch_tensors_that_cannot_be_read_say_what_to_do(torch):
    complex_ones = torch.ones(3, 4, 5, dtype=torch.complex64)
    for tensor, advice in [
        (torch.ones(3, 4, 5, requires_grad=True), r"detach\(\)"),
        (complex_ones.conj().imag, "resolve_neg"),
        (complex_ones.conj(), "resolve_conj"),
        (torch.ones(3, 4, 5).to_sparse(), "dense tensor"),
        (torch.ones(3, 4, 5, device="meta"), "CPU"),
    ]:
        with refused(advice):
            tp.pack(tensor, "linear")


def test_mapped_files(tmp_path):
    path = tmp_path / "packed"
    path.write_bytes(b"\xff" * LAYOUT.nbytes)
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:  # closing fails if a view is kept
        tp.pack(X, LAYOUT, out=memory)
    assert path.read_bytes() == PACKED.tobytes()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as memory:
        assert_same(tp.unpack(memory, LAYOUT), X)


def test_shared_memory():
    block = shared_memory.SharedMemory(create=True, size=mmap.PAGESIZE)
    try:
        x = np.resize(X, (4, 16, mmap.PAGESIZE // 64))
        tp.pack(x, "chw4", out=block)
        assert bytes(block.buf) == vendor_pack(x, "CHW4").tobytes()
        assert_same(tp.unpack(block.buf, tp.Layout("chw4", x.shape, "int8")), x)
    finally:
        block.close()
        block.unlink()


def test_polygraphys_formatted_array_may_be_longer_but_not_shorter():
    pytest.importorskip("polygraphy")
    from polygraphy.common import FormattedArray

    raw = np.frombuffer(PACKED.tobytes() + b"\xff" * 77, np.uint8)
    formatted = FormattedArray(raw, X.shape)
    assert_same(tp.unpack(formatted, LAYOUT), X)
    assert_same(tp.repack(formatted, LAYOUT, "chw32"), vendor_pack(X, "CHW32"))
    assert tp.compare(formatted, LAYOUT, X)
    assert LAYOUT in tp.identify(formatted, X.shape, "int8")
    with refused(error=tp.BufferSizeError):
        tp.unpack(FormattedArray(raw[: LAYOUT.nbytes - 1], X.shape), LAYOUT)
    with refused("logical shape"):
        tp.unpack(FormattedArray(raw, (1, 3, 4, 5)), LAYOUT)
    with refused("with a Layout"):
        tp.unpack(formatted, "chw4", X.shape)

    out = FormattedArray(np.full(raw.size, 255, np.uint8), X.shape)
    assert tp.pack(X, LAYOUT, out=out) is out
    assert_same(out.array, raw)


@pytest.mark.native
@pytest.mark.parametrize(("script", "library"), [("dask_calibration.py", "distributed"), ("data_loader.py", "torch")])
def test_the_scale_out_examples(script, library, tmp_path):
    pytest.importorskip(library)
    command = [sys.executable, EXAMPLES / script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert "same bytes as NumPy" in result.stdout


@pytest.mark.native
def test_nothing_optional_is_imported_early():
    heavy = "tensorrt torch ml_dtypes PIL google.protobuf tensorpack._catalog.drawing tensorpack.ascend tensorpack.ggml"
    code = f"import sys, tensorpack.cli, tensorpack.tensorrt; print([m for m in {heavy.split()} if m in sys.modules])"
    assert run_python(code) == "[]"
