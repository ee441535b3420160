"""YUV frames to RGB and back, and 1080p NV12 to normalised tensors, against OpenCV's cvtColor and its routes onward.

One thread. Every contender writes into buffers made beforehand, and the peers need not zero the padding.
TENSORPACK_ISA=avx2 does not hold OpenCV back: for a CPU without AVX-512, also set OPENCV_CPU_DISABLE=AVX512-SKX.
"""

import argparse
import importlib.util
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import tensorpack as tp
import timing

HEIGHT, WIDTH = 1080, 1920
MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
FRAME = tp.ImageLayout("nv12", HEIGHT, WIDTH)
LANES = {"LINEAR": None, "HWC8": 8, "DLA_HWC4": 4}
TEN_BIT = ("p010", "i010")
FORMATS = ("nv12", "i420", "yuyv", "uyvy", "nv16", "i422", "nv24", "i444", *TEN_BIT)
RANDOM = np.random.default_rng(0)
Calls = dict[str, timing.Call]


def blank(*shape: int, dtype: str = "uint8") -> np.ndarray:
    return timing.placed(np.zeros(shape, dtype))


def by_table(frame: np.ndarray, out: np.ndarray, lanes: int | None) -> timing.Call:
    """cv2.LUT does all the arithmetic, and OpenCV has nothing faster for it. Alpha is looked up as zero."""
    table = np.zeros((256, 1, 4), np.float16)
    table[:, 0, :3] = (np.arange(256, dtype=np.float32)[:, None] - MEAN) / STD
    table, bits = table.view(np.uint16), out.view(np.uint16)
    rgb, rgba, halves = blank(HEIGHT, WIDTH, 3), blank(HEIGHT, WIDTH, 4), blank(HEIGHT, WIDTH, 4, dtype="uint16")
    planes, columns = list(blank(3, HEIGHT, WIDTH)), list(table.T.copy())

    def planar() -> None:
        cv2.split(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), planes)
        for plane, column, result in zip(planes, columns, bits, strict=False):
            cv2.LUT(plane, column, result)

    def four_lanes(result: np.ndarray = bits) -> None:
        cv2.LUT(cv2.cvtColor(frame, cv2.COLOR_YUV2RGBA_NV12, rgba), table, result)

    def eight_lanes() -> None:
        four_lanes(halves)
        bits.view(np.uint64)[..., :1] = halves.view(np.uint64)

    return {None: planar, 4: four_lanes, 8: eight_lanes}[lanes]


def by_torch(frame: np.ndarray, out: np.ndarray, lanes: int | None) -> Calls:
    """OpenCV's blob and PyTorch's arithmetic, each with PyTorch's conversion to float16."""
    import torch

    torch.set_num_threads(1)
    rgb, floats = blank(HEIGHT, WIDTH, 3), torch.empty(3, HEIGHT, WIDTH)
    result = torch.from_numpy(out) if lanes is None else torch.from_numpy(out)[..., :3].permute(2, 0, 1)
    mean, gain = (torch.from_numpy(values).view(3, 1, 1) for values in (MEAN, 1 / STD))
    options = cv2.dnn.Image2BlobParams(tuple((1 / STD).tolist()), (WIDTH, HEIGHT), tuple(MEAN.tolist()))

    def blob() -> None:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)
        result.copy_(torch.from_numpy(cv2.dnn.blobFromImageWithParams(rgb, options)[0]))

    def arithmetic() -> None:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)
        result.copy_(floats.copy_(torch.from_numpy(rgb).permute(2, 0, 1)).sub_(mean).mul_(gain))

    return {"blobFromImage": blob, "PyTorch": arithmetic}


def normalising(frame: np.ndarray, format: str) -> tuple[np.ndarray, Calls]:
    lanes = LANES[format]
    out = blank(*((HEIGHT, WIDTH, lanes) if lanes else (3, HEIGHT, WIDTH)), dtype="float16")
    calls = {
        timing.OURS: lambda: tp.repack(frame, FRAME, format, dtype="float16", mean=MEAN, std=STD, out=out, threads=1),
        "LUT": by_table(frame, out, lanes),
    }
    return out, calls | (by_torch(frame, out, lanes) if importlib.util.find_spec("torch") else {})


def conversions(name: str, height: int, width: int) -> Iterator[tuple[str, int, np.ndarray, Calls]]:
    """To RGB and back: a label, the bytes read, the result and the calls. OpenCV lacks some formats."""
    layout, rgb = tp.ImageLayout(name, height, width), blank(height, width, 3)
    # Flat squares, since OpenCV takes each cell's chroma from its first pixel.
    picture = RANDOM.integers(0, 256, (height // 2, width // 2, 3), np.uint8).repeat(2, 0).repeat(2, 1)
    picture = timing.placed(picture)
    frame, encoded = blank(*layout.storage_shape[1:]), blank(*layout.storage_shape[1:])
    frame[...] = RANDOM.integers(16, 236, frame.shape, np.uint8)

    def peer(code: str, source: np.ndarray, out: np.ndarray) -> Calls:
        number = getattr(cv2, f"COLOR_{code}_{name.upper()}", None)
        return {} if number is None else {"cvtColor": lambda: cv2.cvtColor(source, number, out)}

    decoding = {timing.OURS: lambda: tp.unpack(frame, layout, axes="HWC", out=rgb, threads=1)}
    yield f"{name} to RGB", frame.nbytes, rgb, decoding | peer("YUV2RGB", frame, rgb)
    if name not in TEN_BIT:
        encoding = {timing.OURS: lambda: tp.pack(picture, layout, axes="HWC", out=encoded, threads=1)}
        yield f"RGB to {name}", picture.nbytes, encoded, encoding | peer("RGB2YUV", picture, encoded)


def normalisations() -> Iterator[tuple[str, int, np.ndarray, Calls]]:
    frame = timing.placed(RANDOM.integers(16, 236, (HEIGHT * 3 // 2, WIDTH), np.uint8))
    for name in LANES:
        yield f"nv12 to {name} float16", frame.nbytes, *normalising(frame, name)


def check_agreement(out: np.ndarray, calls: Calls) -> None:
    """OpenCV's colours may be one level off."""
    calls[timing.OURS]()
    ours, one_level = out.astype(np.float32), 1 if out.dtype == np.uint8 else 0.02
    for name, call in calls.items():
        out[...] = 0
        call()
        if np.abs(out - ours).max() > one_level:
            raise SystemExit(f"{name} gives another result.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also save the figures here")
    parser.add_argument("--size", default=f"{WIDTH}x{HEIGHT}", metavar="WxH", help="of the conversions; both even")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    cv2.setNumThreads(1)

    print(f"{timing.machine()}; OpenCV {cv2.__version__}; time as a multiple of memcpy")
    results = {}
    colour = (conversions(name, height, width) for name in FORMATS)
    for case, read, out, calls in itertools.chain(*colour, normalisations()):
        check_agreement(out, calls)
        ratios = results[case] = timing.times_memcpy(calls, read + out.nbytes)
        lead = f"{timing.best_peer(ratios) / ratios[timing.OURS]:5.2f} times as fast" if len(ratios) > 1 else ""
        print(f"{case:25} {lead:19}  {', '.join(f'{name} {ratio:.2f}' for name, ratio in ratios.items())}")
    timing.write_json(arguments.json, results)


if __name__ == "__main__":
    main()
