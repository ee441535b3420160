"""Rough times of steps, in cycles, good enough to rank routes. They were fitted on Zen 3 with AVX2."""

from collections.abc import Sequence

from .kernels import LANE, LINE, SAME_SET
from .program import Step

_VECTOR = 2 * LANE
_COLLIDING = SAME_SET // 2  # rows this far apart share two sets
_WAYS = 8
_MOST_PLANES = 32  # that memory serves at once
_FEW_PLANES = 24  # that it serves as well while the target is being streamed in turns
_SMALL_PLANE = 4096  # bytes; the kernel batches these, and then does not stream
_BLOCK_CYCLES = {1: 36, 2: 14, 4: 6, 8: 3}  # to transpose a lane by a vector, by the size of an element
_STAGE_BLOCK = 32  # elements that a stage's inner loop takes at once


def _per_visit(stride: int, rows: int) -> int:
    return 0 if rows <= _WAYS or stride % _COLLIDING else 2 if stride % SAME_SET else 6


def _thrashing(step: Step) -> int:
    """What one plane of a transpose loses to rows that evict each other before their lines are used up."""
    *_, planes, columns, rows = step.loops
    width, height = rows.times * step.element + step.padding, columns.times * step.element
    lost = 0
    if step.element == 1:  # only then has a block more rows than a set has ways
        in_pairs = planes.target == width == _VECTOR and (rows.times == width or rows.times <= LANE <= height)
        is_staged = LANE < width == columns.target == rows.times < _VECTOR and height >= LANE
        lost += columns.times * _per_visit(columns.target, columns.times) * (width <= _VECTOR and not in_pairs)
        lost += rows.times * _per_visit(rows.source, rows.times) * (height < _VECTOR and not is_staged)
    if planes.times > 1 and abs(planes.target) <= LINE:  # these go together, so their rows compete too
        lost += rows.times * -(-height // LANE) * _per_visit(rows.source, rows.times * planes.times)
    return lost


def _transpose_plane(step: Step) -> float:
    """Whole blocks, however little of them is used."""
    *_, columns, rows = step.loops
    data, height = rows.times * step.element, columns.times * step.element
    width = data + step.padding
    block = _BLOCK_CYCLES[step.element] * (0.6 if min(data, height) <= LANE // 4 else 1)
    lanes = max(-(-data // LANE), 2 if width >= _VECTOR or height < _VECTOR else 1)
    shuffling = block * lanes / 2 * -(-height // LANE)
    buffering = 100 + 2 * columns.times if width < LANE else 0
    return max(shuffling + buffering, columns.times * width / 24) + _thrashing(step)


def _weave_plane(step: Step) -> float:
    *_, middle, inner = step.loops
    pixels, channels = (middle, inner) if step.kernel == "interleave" else (inner, middle)
    run = pixels.times * step.element
    pixel = max(abs(pixels.target), abs(pixels.source) / 2, channels.times * step.element)
    buffering = 40 if run < LANE else 0
    return -(-run // _VECTOR) * _VECTOR / step.element * pixel / 12 + buffering


def cycles(step: Step) -> float:
    *_, outer, middle, inner = step.loops
    runs = step.elements // inner.times
    planes = runs // middle.times
    if step.kernel in ("copy", "strided", "fill"):
        size = step.element + step.padding
        one_store = step.kernel == "copy" and size in (LANE // 2, LANE, _VECTOR)
        return 8 * planes + runs * (1.2 if one_store else 1.5 + size / 24)
    if step.kernel == "convert_pixels":
        return 60 * planes + runs * (0.55 if middle.target < LANE // 2 else 0.8)
    if step.kernel in ("cast_pixels", "cast_planes"):
        crowded = _per_visit(max(abs(inner.source), inner.target), inner.times) > 0
        return 10 * planes + step.elements * (1 if crowded else 1 / 4) + runs * step.padding / 32
    if step.kernel in ("quantize_pixels", "dequantize_planes"):  # a tier offers these only where they win
        return step.elements / 4
    if step.kernel == "convert_planes":
        return 60 * planes + step.elements / 4
    if step.kernel == "regroup":
        setup = 90 if middle.times * middle.target < _VECTOR else 30  # a short row goes through buffers
        return setup * planes + runs * min(max(middle.target, abs(middle.source)) / LANE, 1.5)  # one load at most
    if step.kernel == "transpose":
        return planes * (100 / outer.times + 4 + _transpose_plane(step))
    if step.kernel in ("interleave", "deinterleave"):
        return planes * (50 / outer.times + 3 + _weave_plane(step))
    dense = (middle.target, middle.source) == (inner.target * inner.times, inner.source * inner.times)
    if dense and not middle.second and inner.times <= 2 * _STAGE_BLOCK:
        return 90 * planes + step.elements / 4
    return 30 * planes + runs * (4 + inner.times / 4 if inner.times >= _STAGE_BLOCK else 40)


def is_slow(steps: Sequence[Step]) -> bool:
    """Whether a detour through scratch might beat these moves."""
    written = sum(step.elements * step.element + step.elements // step.loops[-1].times * step.padding for step in steps)
    # Zeros must not excuse a scalar loop, nor one that thrashes.
    suspect = any(step.kernel == "strided" or (step.kernel == "transpose" and _thrashing(step)) for step in steps)
    return sum(map(cycles, steps)) > 200 + (0 if suspect else written / 6)


def streams_well(step: Step) -> bool:
    """Whether a move keeps up with memory by itself. A transpose must have few planes, and fill whole lines at once."""
    if step.kernel != "transpose":
        return True
    *_, columns, rows = step.loops
    width = rows.times * step.element + step.padding
    from_planes = rows.times <= _MOST_PLANES and columns.target == width and width % _VECTOR == 0
    to_planes = columns.times <= _MOST_PLANES and columns.target % LINE == 0 and columns.target % _COLLIDING != 0
    return (from_planes or (to_planes and reads_in_order(step))) and columns.times * width > _SMALL_PLANE


def reads_in_order(step: Step) -> bool:
    return step.kernel != "transpose" or abs(step.loops[-1].source) <= 4 * LINE


def reads_few_streams(step: Step) -> bool:
    """Whether a huge move may read memory by itself, without a copy of its source in scratch."""
    rows = step.loops[-1]
    return reads_in_order(step) or (rows.times <= _FEW_PLANES and not _per_visit(rows.source, rows.times))
