"""Packs an INT8 calibration set on a Dask cluster, one batch per task.

    pip install "dask[array,distributed]"
    python examples/dask_calibration.py

A batch packs independently of the others, so `map_blocks` is all that it takes. Keep C, H and W in one chunk.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import tensorpack as tp

MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
SCALE = np.float32(0.0208)


def pack_batch(frames: np.ndarray) -> np.ndarray:
    # Dask already keeps every core busy.
    return tp.pack(frames, "dla_hwc4", axes="NHWC", dtype="int8", mean=MEAN, std=STD, scale=SCALE, threads=1)


def pack_all(frames: da.Array) -> da.Array:
    _, height, width, channels = frames.shape
    frames = frames.rechunk({1: -1, 2: -1, 3: -1})
    _, *stored = tp.Layout("dla_hwc4", (1, channels, height, width), "int8").storage_shape
    return frames.map_blocks(pack_batch, chunks=(frames.chunks[0], *stored), meta=np.empty((0, 0, 0, 0), np.int8))


def main() -> None:
    frames = da.random.default_rng(0).integers(0, 256, (50, 300, 300, 3), dtype=np.uint8, chunks=(8, -1, -1, -1))
    no_dashboard = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **no_dashboard) as cluster, Client(cluster):
        packed, originals = da.compute(pack_all(frames), frames)

    steps = np.rint((originals.astype(np.float32) - MEAN) / STD / SCALE).clip(-128, 127).astype(np.int8)
    np.testing.assert_array_equal(packed, np.pad(steps, [(0, 0), (0, 0), (0, 4), (0, 1)]))
    print(f"Packed {len(packed)} frames into {packed.shape} on 2 workers: same bytes as NumPy.")


if __name__ == "__main__":
    main()
