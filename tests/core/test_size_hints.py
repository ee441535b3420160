"""The advice for a buffer of the wrong size gives the right values when it is followed."""

import re

import numpy as np
import pytest

import tensorpack as tp
from tensorpack._catalog.image_padding import fitting_alignments


def advice(buffer, layout):
    with pytest.raises(tp.BufferSizeError) as caught:
        tp.unpack(buffer, layout)
    return str(caught.value)


def first_options(text):
    return eval("dict" + re.search(r"\(\w+=[^)]*\)", text)[0])


def test_alignments_come_likeliest_first_and_once_for_each_stored_size():
    nv12 = tp.ImageLayout("nv12", 2, 2).format
    assert fitting_alignments(nv12, 1080, 1920, 1, 1920 * 1620) == [(1, 1)]
    assert fitting_alignments(nv12, 1080, 1920, 2, 2 * 1920 * 1632) == [(128, 16)]
    assert fitting_alignments(nv12, 1080, 1920, 1, 2304 * 1620) == [(2304, 1)]
    assert fitting_alignments(nv12, 1080, 1920, 1, 2304 * 1632) == [(2304, 16)]
    for size in (0, 1000, 1921 * 1620):
        assert fitting_alignments(nv12, 1080, 1920, 1, size) == []


@pytest.mark.parametrize(("format", "rows", "pixel"), [("nv12", 51, 1), ("yuyv", 34, 2), ("bgr", 34, 3)])
@pytest.mark.parametrize("pitch", [46, 64, 80])
def test_a_frame_with_a_row_pitch(format, rows, pixel, pitch, rng):
    padded, tight = rng.integers(0, 256, (rows, pitch * pixel), "uint8"), tp.ImageLayout(format, 34, 40)
    text = advice(padded, tight)
    followed = tp.unpack(padded, tp.ImageLayout(format, 34, 40, **first_options(text)))
    assert np.array_equal(followed, tp.unpack(padded[:, : 40 * pixel].copy(), tight))
    assert text.index("align_width") < text.index("If all the spare bytes") < text.index("only its start")


def test_a_pitch_that_is_no_whole_number_of_pixels(rng):
    b, layout = rng.bytes(7 * 16), tp.ImageLayout("rgb888_u8", 7, 5)
    layout = tp.ImageLayout("rgb888_u8", 7, 5, **first_options(advice(b, layout)))
    assert tp.unpack(b, layout, axes="HWC").tobytes() == b"".join(b[at : at + 15] for at in range(0, 112, 16))


def test_a_padded_frame_with_its_sizes_swapped():
    text = advice(bytes(48 * 100 * 3), tp.ImageLayout("bgr", 100, 36, align_height=16))
    assert first_options(text) == {"height": 36, "width": 100}


def test_a_tensor_with_a_row_pitch(rng):
    padded = rng.random((2, 3, 5, 9), "float32")
    options = first_options(advice(padded, tp.Layout("linear", (2, 3, 5, 7), "float32")))
    assert np.array_equal(tp.unpack(padded, tp.Layout("linear", (2, 3, 5, 7), "float32", **options)), padded[..., :7])


@pytest.mark.parametrize("dtype", ["float16", "bf16", "uint8"])
def test_spare_bytes_at_the_end(dtype):
    layout = tp.Layout("linear", (3, 4), dtype)
    b = np.arange(13).astype(layout.dtype)
    start = eval(re.search(r"its start: (.*)\.$", advice(b, layout))[1], {"np": np, "b": b})
    assert tp.unpack(start, layout).tobytes() == b[:12].tobytes()
