"""How every benchmark measures: the best of interleaved rounds, as a multiple of memcpy in the same rounds."""

import json
import math
import platform
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import tensorpack as tp

Call = Callable[[], object]
OURS = "tensorpack"
HOPELESS = 200  # a call this many times slower than the fastest is not worth more rounds
BATCH_SECONDS = 0.002  # long enough for the clock, short enough to fit between two interruptions
# The last cache takes several passes to give up the previous contender's buffers. With fewer warm-ups, the second of
# two equal calls on the same buffers seems up to 1.6 times as fast as the first.
WARM_UPS, WARM_SECONDS = 4, 0.01


def placed(values: np.ndarray, offset: int = 0) -> np.ndarray:
    """A C-contiguous copy that starts `offset` bytes past a 256-byte boundary. Large NumPy arrays start at 16."""
    memory = np.empty(values.nbytes + 256 + offset, np.uint8)
    copy = np.ndarray(values.shape, values.dtype, memory, -memory.ctypes.data % 256 + offset)
    copy[...] = values
    return copy


def memcpy(bytes_moved: int) -> Call:
    """The floor for a call that reads and writes this many bytes in all."""
    source, target = (placed(np.broadcast_to(np.uint8(1), bytes_moved // 2)) for _ in range(2))
    return lambda: np.copyto(target, source)


def seconds_per_call(call: Call, repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def best_seconds(calls: Mapping[str, Call], rounds: int = 7) -> dict[str, float]:
    """Each call's best time. They take turns, so that a slow spell of the machine hits all alike."""
    repeats, warm_ups = {}, {}
    for name, call in calls.items():
        call()
        once = seconds_per_call(call)
        repeats[name], warm_ups[name] = math.ceil(BATCH_SECONDS / once), min(WARM_UPS, int(WARM_SECONDS / once))
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            if repeats[name] == 1 and HOPELESS * min(best.values()) < best[name] < math.inf:
                continue
            for _ in range(warm_ups[name]):
                call()
            best[name] = min(best[name], seconds_per_call(call, repeats[name]))
    return best


def times_memcpy(calls: Mapping[str, Call], bytes_moved: int, rounds: int = 7) -> dict[str, float]:
    """Each call's time as a multiple of memcpy's. `bytes_moved` is bytes read plus bytes written."""
    seconds = best_seconds({"memcpy": memcpy(bytes_moved), **calls}, rounds)
    return {name: seconds[name] / seconds["memcpy"] for name in calls}


def best_peer(ratios: dict[str, float]) -> float:
    return min(ratio for name, ratio in ratios.items() if name != OURS)


def machine() -> str:
    """The CPU and the SIMD tier, to print beside every figure."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "", re.MULTILINE)
    return f"{model[1] if model else platform.processor() or platform.machine()}, {tp.isa()} tier"


def write_json(path: Path | None, results: object) -> None:
    """Saves `results` with the machine that gave them, if a path was asked for."""
    if path:
        report = {"machine": machine(), "numpy": np.__version__, "results": results}
        path.write_text(json.dumps(report, indent=1) + "\n")
