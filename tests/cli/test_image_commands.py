"""Image formats on the command line, and `aipp`."""

from pathlib import Path

import numpy as np
import pytest

from support.checks import assert_same
from support.commands import fails, reported, run, succeeds
from support.layouts import Notation, vendor_pack

# BT.601 narrow: a white 2 x 2 square, then a red one.
NV12 = bytes([235, 235, 81, 81] * 2 + [128, 128, 90, 240])
RGB = np.uint8([[[255] * 3] * 2 + [[255, 0, 0]] * 2] * 2).transpose(2, 0, 1)[None]
CONFIG = """aipp_op {
  aipp_mode: static  input_format: YUV420SP_U8  src_image_size_w: 4  src_image_size_h: 2
  csc_switch: true  mean_chn_2: 55  var_reci_chn_0: 0.5
}"""
SEEN = ((RGB[:, ::-1] - np.float32([0, 0, 55])[:, None, None]) * np.float32([0.5, 1, 1])[:, None, None]).astype("f2")


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    Path("frame.yuv").write_bytes(NV12)
    Path("op.cfg").write_text(CONFIG)


def test_frames_unpack_repack_and_compare(pillow):
    succeeds("unpack frame.yuv -f NV12 --size 4x2 -o rgb.npy")
    assert_same(np.load("rgb.npy"), RGB)
    succeeds("unpack frame.yuv -f nv12 --shape 1x3x2x4 -o rgb.png")
    assert_same(np.asarray(pillow.open("rgb.png")), RGB[0].transpose(1, 2, 0))
    assert "All 24 values match" in succeeds("compare frame.yuv rgb.png -f nv12")
    succeeds("repack frame.yuv -f nv12 --size 4x2 -t fp16:dla_hwc4 --dla xavier --std 255 -o y")
    assert Path("y").read_bytes() == vendor_pack((RGB / 255).astype("f2"), "DLA_HWC4", "xavier").tobytes()
    succeeds("repack frame.yuv -f nv12 --size 4x2 -t i420 -o y")
    assert Path("y").read_bytes() == NV12[:8] + bytes([128, 90, 128, 240])


def test_arrays_and_pictures_pack_into_frames(pillow):
    pixels = RGB[0].transpose(1, 2, 0)
    np.save("hwc.npy", pixels)
    pillow.fromarray(pixels).save("rgb.png")
    for source in ("hwc.npy --axes HWC", "rgb.png"):
        succeeds(f"pack {source} -f bgr --align 8x1 -o y")
        assert Path("y").read_bytes() == np.pad(pixels[..., ::-1], [(0, 0), (0, 4), (0, 0)]).tobytes()
    Path("y").write_bytes(Path("y").read_bytes()[:-1] + b"\1")
    result = run("compare y rgb.png -f bgr --align 8x1")
    assert result.status == 1 and "1 padding byte is not zero" in result.out


def test_a_frame_of_the_wrong_size_gets_the_flag_that_fits():
    Path("padded").write_bytes(bytes(175_104))
    assert "(--align 128x16)" in fails("unpack padded -f nv12 --size 300x300 -o y.npy")
    assert "(--batch 2)" in fails("unpack frame.yuv -f nv12 --size 2x2 -o y.npy")
    assert "holds uint8" in fails("unpack frame.yuv -f fp16:nv12 --size 4x2 -o y.npy")
    assert "one image" in fails("unpack frame.yuv -f nv12 --size 2x2 --batch 2 -o y.png")


def test_aipp_explains_and_warns():
    text = succeeds("aipp op.cfg")
    assert "YUV420SP_U8, 4 x 2, 12 bytes" in text and "YUV to BGR by bt601" in text and "warning" not in text
    Path("op.cfg").write_text(CONFIG.replace("csc_switch: true", "matrix_r0c0: 256"))
    (block,) = reported("aipp op.cfg")["blocks"]
    assert block["fields"]["mean_chn_2"] == 55 and "csc_switch is off" in block["warnings"][0]


def test_aipp_writes_what_the_model_sees(pillow):
    succeeds("aipp op.cfg frame.yuv -o seen.npy")
    assert_same(np.load("seen.npy"), SEEN)
    succeeds("aipp op.cfg frame.yuv -o seen.bin")
    assert Path("seen.bin").read_bytes() == Notation("NCHW16c", "NCHW").pack(SEEN).tobytes()
    succeeds("aipp op.cfg frame.yuv -o seen.png")
    assert np.asarray(pillow.open("seen.png"))[0, [0, 3]].tolist() == [[128, 255, 200], [0, 0, 200]]
    pillow.fromarray(RGB[0].transpose(1, 2, 0)).save("photo.png")
    succeeds("aipp op.cfg photo.png -o seen.npy")
    np.testing.assert_allclose(np.load("seen.npy"), SEEN, atol=1)


def test_aipp_takes_a_size_that_the_file_leaves_out(pillow):
    Path("op.cfg").write_text("aipp_op { aipp_mode: static input_format: RGB888_U8 }")
    RGB[0].transpose(1, 2, 0).tofile("frame.rgb")
    pillow.fromarray(RGB[0].transpose(1, 2, 0)).save("photo.png")
    for words in ("frame.rgb --size 4x2", "photo.png"):
        succeeds(f"aipp op.cfg {words} --dtype uint8 -o seen.npy")
        assert_same(np.load("seen.npy"), RGB)
    assert "--size" in fails("aipp op.cfg frame.rgb -o seen.npy")


def test_aipp_mistakes():
    Path("two.cfg").write_text(CONFIG + "aipp_op { aipp_mode: dynamic max_src_image_size: 99 related_input_rank: 1 }")
    Path("bad.cfg").write_text(CONFIG.replace("csc_switch", "csc_swich"))
    assert len(reported("aipp two.cfg")["blocks"]) == 2
    for words, message in [
        ("bad.cfg", "line 3"),
        ("op.cfg frame.yuv", "go together"),
        ("op.cfg op.cfg -o y.npy", "Expected 12 bytes"),
        ("op.cfg frame.yuv -o frame.yuv", "also an input"),
        ("two.cfg frame.yuv -o y.npy", "--block from 0 to 1"),
        ("two.cfg frame.yuv --block 1 -o y.npy", "dynamic"),
    ]:
        assert message in fails(f"aipp {words}")
    assert not Path("y.npy").exists()


def test_ten_bits_with_another_standard_and_name():
    np.array([940, 940, 940, 512, 512, 512, 512], "<u2").tofile("white")  # 3 x 1
    succeeds("unpack white -f yuv420p10le --size 3x1 --standard bt2020 -o rgb.npy")
    assert_same(np.load("rgb.npy"), np.full((1, 3, 1, 3), 255, np.uint8))
    succeeds("unpack frame.yuv -f yuvj420p --size 4x2 -o full.npy")
    succeeds("unpack frame.yuv -f i420 --size 4x2 --standard bt601-full -o rgb.npy")
    assert_same(np.load("full.npy"), np.load("rgb.npy"))
    assert "can only be read" in fails("pack rgb.npy -f p010 -o y")
    assert not Path("y").exists()


def test_a_suffix_promises_a_byte_order():
    repack = "repack frame.yuv -f nv12 --size 4x2"
    assert "its name says RGB888_U8" in fails(f"{repack} -t bgr -o y.rgb")
    assert "its name says YV12" in fails(f"{repack} -t i420 -o y.yv12")
    succeeds(f"{repack} -t rgbx -o y.rgba")


def test_yuv_to_grey():
    succeeds("repack frame.yuv -f nv12 --size 4x2 -t gray -o y")
    assert Path("y").read_bytes() == NV12[:8]


def test_a_pitch_for_each_plane():
    Path("padded").write_bytes(bytes(135_600))
    flags = "--pitch Y=300,U=152,V=152"
    assert flags in fails("unpack padded -f i420 --size 300x300 -o y.npy")
    assert f"-f i420 {flags} " in succeeds("identify padded --size 300x300")
    succeeds(f"unpack padded -f i420 --size 300x300 {flags} -o y.npy")
    assert "All 270000 values match" in succeeds(f"compare padded y.npy -f i420 {flags}")
