"""The same work in other libraries, each on one thread.

Peers are favoured: their views and scratch arrays are made before the clock starts, and they skip the padding.
"""

import importlib
import importlib.util
from functools import cache, partial
from types import ModuleType

import numpy as np

import onednn
from by_hand import BLOCKED, NUMPY, PLANAR, ArrayLibrary, in_turn, is_final_form, with_numpy
from timing import Call
from workload import Workload


@cache
def installed(name: str) -> ModuleType | None:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def pytorch() -> ArrayLibrary | None:
    if not (torch := installed("torch")):
        return None
    torch.set_num_threads(1)
    return ArrayLibrary(torch, torch.from_numpy, torch.Tensor.copy_)


def with_pytorch(work: Workload) -> Call | None:
    library = pytorch()
    return library and in_turn(library.steps(work))


def with_opencv(work: Workload) -> Call | None:
    """It splits and merges the channels of an image, and makes normalised planes of a frame."""
    case, source, out = work.case, work.source, work.out
    if not (cv2 := installed("cv2")) or case.shape[0] != 1:
        return None
    cv2.setNumThreads(1)
    if case.format == "hwc" and case.shape[1] <= 4 and not case.plain_dtype and case.verb != "repack":
        if case.verb == "pack":
            return partial(cv2.merge, list(source[0]), out[0])
        return partial(cv2.split, source[0], list(out[0]))
    if case.verb != "frame":
        return None
    settings = cv2.dnn.Image2BlobParams()
    settings.swapRB, settings.size = True, case.shape[:1:-1]
    settings.mean = np.full(3, case.options.get("mean", 0.0)).tolist()
    settings.scalefactor = (1 / np.full(3, case.options["std"]) / case.options.get("scale", 1)).tolist()
    floats = out if is_final_form(work) else np.empty(case.shape, np.float32)
    finish = [] if floats is out else (pytorch() or NUMPY).packing(floats, out, case.format)
    return in_turn([partial(cv2.dnn.blobFromImageWithParams, source[0], floats, settings), *finish])


def with_onednn(work: Workload) -> Call | None:
    case = work.case
    if not onednn.library or case.verb == "frame":
        return None

    def memory(array: np.ndarray, format: str) -> onednn.Memory:
        # On most CPUs oneDNN has fast code for bfloat16 only, and to move bits, that is as good as float16.
        dtype = "bfloat16" if array.dtype == np.float16 and not case.plain_dtype else array.dtype.name
        if format in BLOCKED:
            return onednn.Memory(array, case.shape, dtype, channel_block=array.shape[-1])
        strides = [stride // array.itemsize for stride in array.strides]
        if format not in PLANAR:
            strides.insert(1, strides.pop())
        return onednn.Memory(array, case.shape, dtype, strides=strides)

    before, after = (case.format, "linear") if case.verb == "unpack" else (case.source_format or "linear", case.format)
    return onednn.Reorder(memory(work.source, before), memory(work.out, after), case.options.get("scale"))


PEERS = {"NumPy": with_numpy, "PyTorch": with_pytorch, "OpenCV": with_opencv, "oneDNN": with_onednn}


def peer_calls(work: Workload) -> dict[str, Call]:
    """A call for each installed library that can do the work."""
    return {name: call for name, prepare in PEERS.items() if (call := prepare(work))}
