# cython: infer_types=True
# From a pipeline to its program. Tensors, images and AIPP all come this way.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport TP_HUGE, TP_LARGE, TP_SMALL
from tensorpack._native.kernels.registry cimport choose
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport capped_product, checked, volume
from tensorpack._native.plan.bands cimport add_bands
from tensorpack._native.plan.boxes cimport box_at
from tensorpack._native.plan.colour cimport H, W
from tensorpack._native.plan.draft cimport Draft, Pass, Policy, empty_tile, lone_tile, place_constant, size_for
from tensorpack._native.plan.gaps cimport Gap, absorb_gaps
from tensorpack._native.plan.images cimport Colour, image_sweep
from tensorpack._native.plan.moves cimport add_fill
from tensorpack._native.plan.nibbles cimport joins_nibbles
from tensorpack._native.plan.program cimport CONSTANTS, TARGET, Bands, Loops, Program, Shape
from tensorpack._native.plan.simplify cimport flatten_digits, simplify
from tensorpack._native.plan.stages cimport Stages
from tensorpack._native.plan.sweeps cimport add_sweeps
from tensorpack._native.plan.views cimport (
    Space, View, Views, check_reach, sliced, space_of, space_with, uniform_view, with_end, with_padding
)


cdef enum:
    NOT_PACKED = -1

# Pixels of one value that the target has around the source's.
cdef struct Border:
    Index top, bottom, left, right
    List[uint8_t] value

cdef struct Pipeline:
    Shape shape  # of what is read
    Views sources  # one, or three components
    Stages stages
    Views tables  # where each element finds its option values, and then any scales of its blocks
    Views targets  # one, or an image's planes
    Index packed_bytes  # the target's size, if each of its bytes that holds no element is to be zeroed
    List[Gap] gaps  # those bytes of an image, which no single view shows
    Colour colour
    Border border
    Bands bands


cdef inline bint has_colour(Pipeline* pipeline) noexcept nogil:
    return pipeline.sources.count > 1 or pipeline.colour.encoding.repeats.count > 0


cdef inline Shape with_border(Shape shape, Border border) noexcept nogil:
    if not border.value.count:
        return shape
    shape = shape.copy()
    shape[H] += border.top + border.bottom
    shape[W] += border.left + border.right
    return shape


cdef inline Space space_to_plan(Pipeline* pipeline) noexcept nogil:
    """Colour, borders and bands need the axes of an image. Without them, any axes that give the same bytes will do."""
    cdef Space space = Space(with_border(pipeline.shape, pipeline.border), pipeline.targets)
    for target in pipeline.targets:
        check_reach(target, space.shape)
    for source in pipeline.sources:
        check_reach(source, pipeline.shape)
        space.views.add(with_end(source, pipeline.shape))
    space.views.extend(pipeline.tables)
    if not (has_colour(pipeline) or pipeline.border.value.count or pipeline.bands.exist):
        return simplify(space)
    if not pipeline.colour.encoding.repeats.count:
        space.views = space.views.replaced(0, flatten_digits(space.views[0], space.shape))
    return space


cdef inline Space window(Space space, Index position, Index first, Index size) noexcept nogil:
    """Part of the target along one axis, with the padding that follows it."""
    target = sliced(space.views[0], position, first, 1)
    if first + size < space.shape[position]:
        target = with_padding(target, position, 0)
    return Space(space.shape.replaced(position, size), space.views.replaced(0, target))


cdef inline void add_band(List[Pass]* passes, Draft* draft, Space band, List[uint8_t] value) noexcept nogil:
    cdef Stages none
    if volume(band.shape):
        offset = place_constant(draft, value.begin(), value.count)
        source = uniform_view(CONSTANTS, offset, value.count, band.shape.count)
        add_sweeps(passes, draft, simplify(space_with(space_of(band.shape, band.views[0], source), source)), none)


cdef inline Space inside_border(List[Pass]* passes, Draft* draft, Space space, Border border) noexcept nogil:
    """Fills the four bands, and gives what they leave."""
    height, width = space.shape[H] - border.top - border.bottom, space.shape[W] - border.left - border.right
    rows = window(space, H, border.top, height)
    add_band(passes, draft, window(space, H, 0, border.top), border.value)
    add_band(passes, draft, window(space, H, border.top + height, border.bottom), border.value)
    add_band(passes, draft, window(rows, W, 0, border.left), border.value)
    add_band(passes, draft, window(rows, W, border.left + width, border.right), border.value)
    return window(rows, W, border.left, width)


cdef inline void add_gaps(List[Pass]* passes, Draft* draft, List[Gap] gaps) noexcept nogil:
    tile = empty_tile(draft)
    for gap in gaps:
        add_fill(&tile, box_at(gap.offset, gap.loops), uniform_view(TARGET, 0, 1, 0), gap.size)
    if gaps.count:
        passes.add(lone_tile(tile))


cdef inline List[Pass] passes_of(Draft* draft, Pipeline* pipeline) noexcept nogil:
    cdef List[Pass] passes
    cdef Loops no_loops
    gaps, elements = pipeline.gaps, volume(pipeline.shape)
    if not elements:
        if pipeline.packed_bytes > 0:
            gaps.add(Gap(0, pipeline.packed_bytes, no_loops))
        add_gaps(&passes, draft, gaps)
        return passes

    space = space_to_plan(pipeline)
    if pipeline.packed_bytes != NOT_PACKED and not pipeline.colour.encoding.repeats.count:
        space = absorb_gaps(space, pipeline.packed_bytes, &gaps)
    add_gaps(&passes, draft, gaps)
    if pipeline.border.value.count:
        space = inside_border(&passes, draft, space, pipeline.border)
    if pipeline.bands.exist:
        add_bands(&passes, draft, &pipeline.bands, space, pipeline.targets.count, &pipeline.colour, pipeline.stages)
    elif has_colour(pipeline):
        passes.add(image_sweep(draft, &pipeline.colour, space, pipeline.stages))
    else:
        add_sweeps(&passes, draft, simplify(space) if pipeline.border.value.count else space, pipeline.stages)
    return passes


cdef inline Program program_of(Pipeline* pipeline, Policy policy) noexcept nogil:
    cdef Program program
    cdef Draft draft
    elements = checked(volume(pipeline.shape))
    written = max(pipeline.packed_bytes, capped_product(elements, pipeline.targets[0].itemsize))
    if pipeline.colour.encoding.repeats.count:
        written = pipeline.packed_bytes
    program.traffic = capped_product(elements, pipeline.sources[0].itemsize) + written
    program.tiles, program.scratch_bytes = 0, 0
    draft.policy, draft.size, draft.writes_nibbles = policy, TP_SMALL, joins_nibbles(pipeline.stages)
    if program.traffic >= min(policy.large_from, policy.huge_from):
        draft.size = TP_HUGE if program.traffic >= policy.huge_from else TP_LARGE

    for each in passes_of(&draft, pipeline):
        program.sweeps.add(each.sweep)
        program.tiles += each.sweep.tiles
        program.scratch_bytes = max(program.scratch_bytes, each.scratch_bytes)
        for steps in each.sweep.variants:
            for position in range(steps.count):
                step = &steps[position]
                step.choice = choose(step.kernel, size_for(&draft, step.operands[0].memory), &step.box)
    program.constants, program.bands = draft.constants, pipeline.bands
    return program
