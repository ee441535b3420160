"""Objects whose memory is not their values, on every path that takes an array."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from tensorpack import ggml

W = np.arange(1, 65, dtype="float32").reshape(2, 32)
LAYOUT = tp.Layout("linear", W.shape, "float32")
READERS = {
    "pack": lambda x: tp.pack(x, "linear"),
    "unpack": lambda x: tp.unpack(x, LAYOUT),
    "unpack by format": lambda x: tp.unpack(x, "linear", W.shape),
    "repack": lambda x: tp.repack(x, LAYOUT, "linear"),
    "plan of pack": lambda x: tp.plan(W, "linear")(x),
    "plan of repack": lambda x: tp.plan(LAYOUT, "linear")(x),
    "example": lambda x: tp.plan(x, "linear")(W),
    "option": lambda x: tp.pack(W, LAYOUT, mean=x[0], channel_axis=1),
    "compare": lambda x: np.array([bool(tp.compare(x, LAYOUT, W)), bool(tp.compare(W, LAYOUT, x))]),
    "identify": lambda x: np.array(len(tp.identify(x, W.shape))),
    "quantize": lambda x: ggml.quantize(x, "q8_0"),
}
WRITERS = (
    lambda out: tp.pack(W, LAYOUT, out=out),
    lambda out: tp.unpack(W, LAYOUT, out=out),
    lambda out: tp.plan(W, LAYOUT)(W, out=out),
)


@pytest.mark.parametrize("path", READERS)
def test_a_lazy_tensor_is_evaluated(path):
    lazy = pytest.importorskip("gguf").LazyNumpyTensor.from_eager(W / 2) * 2
    assert_same(READERS[path](lazy), READERS[path](W))


@pytest.mark.parametrize("path", READERS)
def test_masked_values_are_refused(path):
    masked = np.ma.masked_equal(W, 3)
    for plain in (masked.filled(3), masked.data, np.ma.array(W), np.ma.array(W, mask=W < 0)):
        assert_same(READERS[path](plain), READERS[path](W))
    with refused("1 masked values.*filled"):
        READERS[path](masked)


@pytest.mark.parametrize("write", WRITERS)
def test_neither_can_be_out(write):
    with refused("masked"):
        write(np.ma.masked_equal(W, 3))
    with refused("cannot be out"):
        write(pytest.importorskip("gguf").LazyNumpyTensor.from_eager(W.copy()))


@pytest.mark.parametrize("mode", ["P", "PA"])
def test_a_palette_image_is_refused(mode):
    image = pytest.importorskip("PIL.Image").new(mode, (4, 2))
    image.putpalette([200, 100, 50])
    with refused("palette"):
        tp.pack(image, "linear")
    assert tp.pack(image.convert("RGB"), "hwc", axes="HWC")[1, 3].tolist() == [200, 100, 50]
    assert not tp.pack(np.asarray(image), "linear").any()
