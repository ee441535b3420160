"""Picks the kernel for a box from its innermost loops.

Every moving kernel means the same: for each turn of three loops, copy one element, and after each run of the last
loop write `padding` zeros. They differ in the strides that they accept, and so in how they can use vectors.
"""

from collections.abc import Iterable

from .boxes import Box, flip, normalise, split
from .program import ONCE, Loop, Operand, Step
from .simplify import Space
from .views import View

LANE = 16  # bytes that one shuffle can rearrange, on every tier
LINE = 64
SAME_SET = 4096  # lines this far apart compete for one set of the first cache
_ZIPPABLE = (1, 2, 4, 8)
_ROTATABLE = (3, 5, 7, 9)  # dense pixels of so many channels have a method of their own, whatever their size


def nest(loops: Iterable[Loop], *innermost: Loop) -> tuple[Loop, ...]:
    """Outermost first and at least three, ending with `innermost`."""
    outer = sorted(loops, key=lambda loop: -abs(loop.target) - abs(loop.source))
    return (*[ONCE] * (3 - len(outer) - len(innermost)), *outer, *innermost)


def _others(box: Box, *taken: Loop) -> list[Loop]:
    return [loop for loop in box.loops if loop not in taken]


def _widen(box: Box, itemsize: int, *, both: bool) -> tuple[Box, int]:
    """Makes a run that is contiguous in the target, or on both sides, one element."""
    if box.loops and box.loops[0].target == itemsize and (not both or box.loops[0].source == itemsize):
        return box._replace(loops=box.loops[1:]), itemsize * box.loops[0].times
    return box, itemsize


def fill_step(box: Box, target: View, size: int) -> Step:
    """Zeroes `size` bytes at each point of the box."""
    box = normalise(Box(box.offsets[:1], tuple(Loop(*loop[:2]) for loop in box.loops if loop.times > 1)))
    box, size = _widen(box, size, both=False)
    return Step("fill", (target.operand(box.offsets[0]),), nest(box.loops, ONCE), 0, size)


def padding_step(box: Box, target: View) -> Step:
    """Zeroes the padding attached to a box whose kernel cannot. The box must not have been flipped."""
    outside_run = tuple(loop for loop in box.loops if abs(loop.target) >= box.run)
    return fill_step(Box((box.offsets[0] + box.run,), outside_run), target, box.padding)


def _span(loop: Loop, element: int) -> int:
    return (loop.times - 1) * abs(loop.source) + element


# Each matcher gets a normalised box, and gives the box and its middle and inner loops if its kernel suits.
Match = tuple[Box, Loop, Loop] | None


def _channels(box: Box, element: int) -> Loop:
    """The loop that is contiguous in the target."""
    return box.loops[0] if box.loops and box.loops[0].target == element else ONCE


def _dense_pixels(box: Box, channels: Loop, element: int, widest: int = LANE) -> Loop | None:
    """The loop over narrow pixels that follow each other in the target."""
    pixel = channels.times * element + box.padding
    return next((loop for loop in _others(box, channels) if loop.target == pixel <= widest), None)


def _regroup_channels(box: Box, element: int) -> Match:
    channels = _channels(box, element)
    pixels = _dense_pixels(box, channels, element)
    if pixels is None or _span(channels, element) > LANE or abs(pixels.source) > LINE:
        return None
    # Planes that happen to lie close together are not the channels of one source pixel.
    overlapping = 0 < abs(pixels.source) < _span(channels, element)
    return None if overlapping else (box, pixels, channels)


def _interleave(box: Box, element: int) -> Match:
    channels = _channels(box, element)
    rotates = channels.times in _ROTATABLE and not box.padding
    pixels = _dense_pixels(box, channels, element, channels.times * element if rotates else LANE)
    if pixels is None or pixels.source != element or element not in _ZIPPABLE or box.padding % element:
        return None
    return box, pixels, channels


def _deinterleave(box: Box, element: int) -> Match:
    pixels = _channels(box, element)
    if element not in _ZIPPABLE or pixels.times * element < LANE or box.padding:
        return None
    for channels in sorted(_others(box, pixels), key=lambda loop: abs(loop.source)):
        if (channels.times, channels.source) == (LANE, 1) and channels.target % SAME_SET == 0:
            return None  # a transpose writes such planes a whole line at a time
        span = _span(channels, element)
        narrow = max(span, channels.times * element) <= abs(pixels.source) <= LANE
        if narrow or (channels.times in _ROTATABLE and channels.times * element == span == pixels.source):
            return box, channels, pixels
    return (box, ONCE, pixels) if element < abs(pixels.source) <= LANE else None  # one channel alone


def _regroup_elements(box: Box, element: int) -> Match:
    """Reversed or repeated elements, and pixels that lose their padding."""
    pixels = _channels(box, element)
    if pixels is ONCE or box.padding or pixels.times * element < LANE:
        return None
    several_per_lane = max(abs(pixels.source), element) + element <= LANE
    odd_size = element < LANE and element not in _ZIPPABLE and abs(pixels.source) <= LINE
    return (box, pixels, ONCE) if several_per_lane or odd_size else None


def _transpose(box: Box, element: int) -> Match:
    rows = _channels(box, element)
    if element not in _ZIPPABLE or box.padding % element or (rows is ONCE and not box.padding):
        return None
    columns = next((loop for loop in _others(box, rows) if abs(loop.source) == element), None)
    if columns is None:
        # One channel out of wide pixels is a transpose with a single column.
        gathers = abs(rows.source) <= LINE and rows.times * element >= LANE
        return (box, ONCE, rows) if gathers else None
    return (box, columns, rows) if columns.source > 0 else (flip(box, columns), columns.reversed(), rows)


_MATCHERS = (
    ("regroup", _regroup_channels),
    ("interleave", _interleave),
    ("deinterleave", _deinterleave),
    ("transpose", lambda box, element: None if _regroup_elements(box, element) else _transpose(box, element)),
    ("regroup", _regroup_elements),
)


def _copy_loops(box: Box) -> tuple[Loop, ...]:
    """Runs go in the target's order, unless that makes the innermost loop too short to pay for itself."""
    if not box.loops:
        return nest((), ONCE)
    inner = box.loops[0] if box.loops[0].times >= 8 else max(box.loops[:2], key=lambda loop: loop.times)
    return nest(_others(box, inner), inner, ONCE)


def _box_steps(whole: Box, target: View, source: View) -> list[Step]:
    box, element = _widen(normalise(whole), source.itemsize, both=True)

    def step(kernel: str, box: Box, loops: tuple[Loop, ...]) -> Step:
        limit = Operand(source.memory, source.end)
        operands = target.operand(box.offsets[0]), source.operand(box.offsets[1]), limit
        return Step(kernel, operands, loops, element, box.padding)

    def matched(box: Box, kernels: tuple[str, ...] | None = None) -> Step | None:
        for kernel, matcher in _MATCHERS:
            if (kernels is None or kernel in kernels) and (match := matcher(box, element)):
                return step(kernel, match[0], nest(_others(*match), *match[1:]))
        return None

    bare = box._replace(padding=0)
    apart = [padding_step(whole, target)] if box.padding else []
    # Unzipping narrow pixels beats transposing them, even if the padding then takes a step of its own.
    if box.run > LANE and (found := matched(bare, ("deinterleave",))):
        return [found, *apart]
    if (not box.padding or box.run == element * _channels(box, element).times) and (found := matched(box)):
        return [found]
    if box.padding and box.run == element:
        return [step("copy", box, _copy_loops(box))]
    kernel = "strided" if element == source.itemsize and box.loops else "copy"
    return [matched(bare) or step(kernel, bare, _copy_loops(bare)), *apart]


def move_steps(shape: tuple[int, ...], target: View, source: View) -> list[Step]:
    """Steps that move every element unchanged, and zero the target's padding."""
    data, fills = split(Space(shape, (target, source)))
    steps = [step for box in data for step in _box_steps(box, target, source)]
    return steps + [fill_step(box, target, target.itemsize) for box in fills]
