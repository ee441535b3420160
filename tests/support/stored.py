"""What users may have pickled. With a release installed, `python stored.py OUT.json` records its pickles."""

import base64
import hashlib
import json
import pickle
import sys
from pathlib import Path

import numpy as np

import tensorpack as tp
from tensorpack import ascend, ggml

BYTES = (np.arange(1 << 16, dtype=np.uint64) ** 3 % 251).astype(np.uint8)
NAMES = {
    "np": np,
    "tp": tp,
    "ascend": ascend,
    "ggml": ggml,
    "raw": BYTES,
    "x": (BYTES[:1330].reshape(2, 19, 5, 7) - np.float32(128)) / np.float32(32),
    "volume": BYTES[:570].reshape(1, 19, 2, 3, 5).astype(np.float32),
    "frame": BYTES[:1536].reshape(16, 32, 3),
    "camera": tp.ImageLayout("nv12", 16, 32),
}
IMAGES = "nv12 nv21 i420 nv16 yuyv ayuv444_u8 rgb888_u8 bgr xrgb8888_u8 bgrx argb8888_u8"
ASCEND = {"nc1hwc0": "x", "fractal_z": "x", "fractal_nz": "x", "ndc1hwc0": "volume", "fractal_z_3d": "volume"}


def cases():
    """Pairs of expressions: one makes an object, and the other uses it as `it`."""
    for format in ("tp.Format('NCHW8c', multiple={'W': 4}, align={'H': 128})", "tp.TensorFormat.CHW32"):
        yield format, "tp.pack(x, it)"
    yield "tp.Format('KM4k', axes='MK')", "tp.pack(x, it)"
    for member in tp.TensorFormat:
        array = "volume" if "DH" in member.name else "x[:, :3]"
        yield f"tp.Layout({member.name!r}, {array}.shape, 'fp16', strict=False)", f"tp.pack({array}, it)"
    for name, array in ASCEND.items():
        for format in (repr(name), f"ascend.format({name!r}, c0=8)"):
            yield f"tp.Layout({format}, {array}.shape, 'float32')", f"tp.pack({array}, it)"
            yield f"tp.plan({array}, {format})", f"it({array})"
        yield f"tp.Layout({name!r}, {array}.shape, 'float32').format", f"tp.pack({array}, it)"
    for layout in (
        "tp.Layout('nc1hwc0_c04', x.shape, 'float32')",
        "tp.Layout('nc1hwc0', x.shape, 'float64', pitch={'H': 1024}, strict=False)",
        "tp.Layout('fractal_nz', x.shape, 'bf16')",
        "tp.Layout('dla_linear', x.shape, 'float16', dla='xavier', pitch={'H': 128})",
        "tp.Layout(tp.Format('CNHW4c'), x.shape, 'float32')",
        "tp.Layout('chw32', x.shape, 'float32').format",
    ):
        yield layout, "tp.pack(x, it)"
    yield "tp.Layout('fractal_z', x.shape, 'int32')", "tp.pack(x, it, scale=0.01)"
    yield "tp.Layout('linear', x.shape, 'int4')", "tp.pack(x, it, scale=0.5)"
    yield "ascend.NC1HWC0", "tp.pack(x, it, dtype='int8', scale=0.1)"
    for name in IMAGES.split():
        yield f"tp.ImageLayout({name!r}, 16, 32, align_width=64, standard='bt709')", "tp.pack(frame, it, axes='HWC')"
    yield "tp.ImageLayout('yuv400_u8', 5, 7, batch=2, align_height=4)", "tp.unpack(raw[:112], it)"
    yield "camera.format", "tp.pack(frame, tp.ImageLayout(it, 16, 32), axes='HWC')"
    for options in (
        "'chw32', dtype='int8', scale=np.linspace(0.01, 0.1, 19), zero_point=2, threads=1",
        "'fractal_nz', dtype='int32', scale=0.01",
        "tp.Layout('nc1hwc0', x.shape, 'float32'), mean=1",
    ):
        yield f"tp.plan(x, {options})", "it(x)"
    yield "tp.plan(x.astype('>f4')[::-1], 'hwc')", "it(x.astype('>f4')[::-1])"
    yield "tp.plan(tp.Layout('fractal_nz', (16, 16), 'int32'), 'linear')", "it(raw[:1024])"
    yield "tp.plan(tp.Layout('linear', (16, 16), 'int32'), 'fractal_nz')", "it(raw[:1024])"
    for options in (
        "camera, axes='HWC'",
        "'hwc'",
        "'chw16', dtype='fp16', dla='orin', std=np.arange(1, 17)",
        "'hwc8', axes='HWC', dtype='fp16', mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)",
        "'chw4', axes='HWC', dtype='int8', scale=0.0079",
    ):
        yield f"tp.plan(frame, {options})", "it(frame)"
    for options in (
        "'hwc8', dtype='fp16', std=255, region=np.s_[..., 2:9]",
        "'linear', region=np.s_[0:200, 0:400]",
        "'linear', region=np.s_[0:9]",
        "'nc1hwc0', dtype='float32', std=0.5",
        "tp.Layout('chw4', camera.shape, 'int8'), scale=0.0079",
    ):
        yield (
            f"tp.plan(camera, {options})",
            "np.stack([it(raw[:768]), it((*np.split(raw[:768].reshape(24, 32), [16]),))])",
        )
    config = "ascend.AippConfig(aipp_mode='static', input_format='YUV420SP_U8', csc_switch=True, mean_chn_0=9)"
    yield config, "ascend.preprocess(raw[:768], it, size=(16, 32))"
    for format in ("'nchw'", "'nc1hwc0'"):
        model = f"ascend.Model([ascend.Input('a', (-1, 19, 5, 7), 'float32', {format}, gears=[1, 2])])"
        yield model, "np.append(tp.pack(x, it.layout(0, batch=2)), it.input_size(0))"
    yield "ggml.traits('q8_0')", "ggml.quantize(np.resize(x, (4, 64)), it)"


def digest(use, it):
    result = eval(use, NAMES | {"it": it})
    return f"{result.dtype} {result.shape} {hashlib.sha256(result.tobytes()).hexdigest()[:16]}"


def record(make, use):
    it = eval(make, dict(NAMES))
    return {"of": make, "use": use, "gives": digest(use, it), "pickle": base64.b64encode(pickle.dumps(it, 4)).decode()}


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(record(*case)) for case in cases())
    Path(sys.argv[1]).write_text(f"[\n{lines}\n]\n", encoding="utf-8")
