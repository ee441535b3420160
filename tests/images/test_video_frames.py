"""PyAV's frames as buffers, and the names of formats, against FFmpeg itself."""

import gc
import io
import sys
import tracemalloc

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.resizing import batch_of

av = pytest.importorskip("av")

MATRICES = {"bt601": 5, "bt709": 1, "bt2020": 9}
NAMES = ["yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12", "nv21", "nv16", "nv24", "yuyv422",
         "uyvy422", "p010le", "yuv420p10le", "rgb24", "bgr24", "rgba", "bgra", "argb", "rgb0", "bgr0"]  # fmt: skip


def scene(height, width):
    """Strong colours that change slowly, so that it matters little how chroma is interpolated."""
    y, x = np.mgrid[:height, :width]
    waves = np.sin(x / 90), np.cos(y / 70), np.sin((x + y) / 110 + 2)
    return (128 + 100 * np.stack(waves, -1)).astype(np.uint8)


def frame_of(rgb, name):
    return av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format=name)


def filtered(frame, *filters):
    """Each of FFmpeg's filters is its name, and then any arguments."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format.name, time_base=1)
    graph.link_nodes(source, *(graph.add(*each) for each in filters), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def distance(a, b):
    return np.abs(a.astype(int) - b).max()


def components(frame, name):
    """(1, 3, H, W) of a frame in three planes."""
    down, across = oracle.CELLS[name]
    dtype = "<u2" if name in oracle.TEN_BIT else "u1"
    y, u, v = (np.frombuffer(plane, dtype).reshape(plane.height, -1) for plane in frame.planes)
    planes = y, *(chroma.repeat(down, 0).repeat(across, 1) for chroma in (u, v))
    return np.stack([plane[: frame.height, : frame.width] for plane in planes])[None]


def assert_resizes(frame, rgb):
    layout, target = tp.ImageLayout.of(frame), tp.Layout("linear", (2, 3, 24, 40), "uint8")
    how = {"filter": "opencv-linear", "fit": "letterbox", "fill": 114}
    resized = tp.repack(frame, layout, target, resize=tp.Resize(**how))
    assert_same(resized, batch_of([rgb], target.shape, how))
    cropped = tp.plan(layout, target, resize=tp.Resize(**how))(frame, crops=[(3, 5, 80, 31), (61, 1, 999, 999)])
    assert_same(cropped, batch_of([rgb[5:31, 3:80], rgb[1:, 61:]], target.shape, how))


def clip(codec, pixel_format, rgb, standard):
    """Three frames that have been through a file."""
    if codec not in av.codecs_available:
        pytest.skip(f"This FFmpeg has no {codec}.")
    matrix, _, full = standard.partition("-")
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as container:
        stream = container.add_stream(codec, 25, {"crf": "4", "threads": "1", "preset": "ultrafast", "cpu-used": "8"})
        stream.height, stream.width, stream.pix_fmt = *rgb.shape[:2], pixel_format
        stream.codec_context.colorspace, stream.codec_context.color_range = MATRICES[matrix], 2 if full else 1
        # Not `reformat`, which takes BT.2020 for BT.601 in PyAV 17.
        colours = f"out_color_matrix={matrix}:out_range={full or 'limited'}"
        frame = filtered(frame_of(rgb, "rgb24"), ("scale", colours), ("format", pixel_format))
        for frame.pts in range(3):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file) as container:
        return list(container.decode(video=0))


@pytest.mark.parametrize(
    ("codec", "pixel_format", "name", "size", "standard"),
    [
        ("libx264", "yuv420p", "i420", (180, 322), "bt709"),
        ("libx264", "yuv420p", "i420", (180, 322), "bt709-full"),
        ("libx264", "yuv422p", "i422", (101, 150), "bt601"),
        ("libx264", "yuv444p", "i444", (101, 151), "bt709"),
        ("libx264", "yuv420p10le", "i010", (180, 322), "bt2020"),
        ("libvpx-vp9", "yuv420p", "i420", (121, 213), "bt601"),
        ("ffv1", "yuv420p10le", "i010", (121, 213), "bt2020-full"),
    ],
)
def test_real_clips(codec, pixel_format, name, size, standard, tier):
    rgb, expected = scene(*size), tp.ImageLayout(name, *size, standard=standard)
    frames, to_model = clip(codec, pixel_format, rgb, standard), tp.plan(expected, "linear", region=np.s_[..., 1:, 3:])
    assert len(frames) == 3
    for frame in frames:
        layout, x = tp.ImageLayout.of(frame), components(frame, name)
        assert layout == expected
        assert_same(tp.unpack(frame, layout), oracle.to_rgb(x, name, standard))
        assert_same(to_model(frame), oracle.to_rgb(x, name, standard)[..., 1:, 3:])
        assert_same(tp.repack(frame, layout, tp.ImageLayout("gray", *size))[..., 0], oracle.eight_bits(x)[:, 0])
        assert distance(tp.unpack(frame, layout, axes="HWC"), rgb) <= 8  # another matrix or range is off by more
    assert_resizes(frames[0], oracle.to_rgb(components(frames[0], name), name, standard)[0].transpose(1, 2, 0))


@pytest.mark.parametrize("name", NAMES)
def test_ffmpegs_names_mean_what_they_do_there(name):
    rgb = scene(45, 131)
    frame = frame_of(rgb, name)
    layout = tp.ImageLayout.of(frame)
    assert layout == tp.ImageLayout(name, 45, 131)
    assert distance(tp.unpack(frame, layout, axes="HWC"), rgb) <= 5


def test_a_grey_frame_is_taken_as_it_is(rng):
    grey = rng.integers(0, 256, (5, 7), np.uint8)
    frame = av.VideoFrame.from_ndarray(grey, format="gray")
    assert_same(tp.unpack(frame, tp.ImageLayout.of(frame), axes="HW"), grey)


@pytest.mark.parametrize("name", ["yuv420p", "nv12", "yuv420p10le", "rgb24"])
def test_rows_that_run_backwards(name, tier):
    frame = frame_of(scene(44, 131), name)
    flipped, layout = filtered(frame, ("vflip",)), tp.ImageLayout.of(frame)
    assert all(plane.line_size < 0 for plane in flipped.planes)
    assert_same(tp.unpack(flipped, layout), tp.unpack(frame, layout)[:, :, ::-1])
    assert_resizes(flipped, tp.unpack(frame, layout, axes="HWC")[::-1])


def test_a_frame_is_neither_copied_nor_kept():
    frame = frame_of(scene(480, 640), "yuv420p")
    layout, out = tp.ImageLayout.of(frame), np.empty((3, 480, 640), np.uint8)
    tp.unpack(frame, layout, out=out)
    gc.collect()
    references = sys.getrefcount(frame)
    tracemalloc.start()
    try:
        tp.unpack(frame, layout, out=out)
        assert tracemalloc.get_traced_memory()[1] < 20_000
    finally:
        tracemalloc.stop()
    assert sys.getrefcount(frame) == references


def test_frames_that_are_refused():
    frame, out = frame_of(scene(4, 6), "yuv420p"), np.empty((3, 4, 6), np.uint8)
    for other in (("nv12", 4, 6), ("yv12", 4, 6), ("i420", 6, 4), ("i420", 2, 6)):
        with refused(r"yuv420p 6 x 4.*ImageLayout.of\(frame\)", out=out):
            tp.unpack(frame, tp.ImageLayout(*other), out=out)
    for call in (lambda: tp.pack(frame, "linear"), lambda: tp.plan(frame, "linear")):
        with refused(r"ImageLayout.of\(frame\)"):
            call()
    with refused(r"layout.empty\(\)"):
        tp.pack(out, tp.ImageLayout.of(frame), out=frame)
    with refused("not a PyAV VideoFrame"):
        tp.ImageLayout.of(out)
    with refused(r'yuv411p.*frame.reformat\(format="rgb24"\)'):
        tp.ImageLayout.of(frame.reformat(format="yuv411p"))
    frame.colorspace = 8
    with refused(r"colorspace is 8.*ImageLayout\('yuv420p', 4, 6, standard"):
        tp.ImageLayout.of(frame)
