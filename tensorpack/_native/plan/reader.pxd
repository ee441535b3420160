# cython: infer_types=True
# Reads the Python description of a pipeline, which description.py explains, into structs.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport TP_UINT8, tp_loop, tp_mix
from tensorpack._native.kernels.registry cimport kernel_named, type_named
from tensorpack._native.plan.arena cimport Index, List, overflow
from tensorpack._native.plan.arithmetic cimport ENDLESS, magnitude
from tensorpack._native.plan.colour cimport Mixes, are_alike
from tensorpack._native.plan.encode cimport FILLER, Cell, Part, Repeat
from tensorpack._native.plan.gaps cimport Gap
from tensorpack._native.plan.pipeline cimport NOT_PACKED, Pipeline, with_border
from tensorpack._native.plan.program cimport MOST_AXES, MOST_PLANES, TABLE, TABLE_HEADER, TARGET, Memory, Shape
from tensorpack._native.plan.stages cimport Stage
from tensorpack._native.plan.views cimport Axes, Axis, Digit, View, plain_axis, uniform_view, view_of, with_axis


cdef inline View read_plane(plane, Shape shape, Index itemsize, bint is_padded) except *:
    cdef Axes axes
    cdef Axis bare
    cdef Index position, block, extent, stride
    bare.start, bare.step, bare.padding = 0, 1, 0
    for _ in range(shape.count):
        axes.add(bare)
    levels, offset = plane[0], plane[1]
    for level in levels:
        position, block, extent, stride = level[0], level[1], level[2], level[3]
        if not 0 <= position < shape.count or block < 1:
            overflow()
        if is_padded and not axes[position].digits.count:
            axes[position].padding = extent * block - shape[position]
        # NumPy gives no meaning to the stride of an axis that never steps.
        axes[position].digits.add(Digit(block, 0 if extent < 2 and magnitude(stride // 4) > ENDLESS >> 16 else stride))
        digits = axes[position].digits
        for place in reversed(range(1, digits.count)):  # a format may store them out of their order of significance
            if digits[place - 1].block < digits[place].block:
                digits[place - 1], digits[place] = digits[place], digits[place - 1]
    for position in range(shape.count):
        if not axes[position].digits.count:
            axes[position] = plain_axis(0, 0)
    return view_of(TARGET, offset, itemsize, axes)


cdef inline Mixes read_mixes(mixes) except *:
    cdef Mixes result
    cdef tp_mix[1] mix = [tp_mix(0, [0, 0, 0])]
    for each in mixes:
        mix[0].constant = each.constant
        for index in range(3):
            mix[0].weights[index] = each.weights[index]
        result.add(mix[0])
    return result


cdef inline bint move_together(View a, View b) noexcept:
    for position in range(a.axes.count):
        if not are_alike(a.axes[position], b.axes[position]):
            return False
    return True


cdef inline int read_source(Pipeline* pipeline, source, int* buffers) except -1:
    """Planes share a memory if an origin shifts them alike. `buffers` gets the buffer that each memory is in."""
    cdef Index itemsize = source.dtype.itemsize if source.ten_bits_at is None else 2
    for extent in source.shape:
        pipeline.shape.add(extent)
    steps, planes = source.steps, source.planes
    if pipeline.shape.count >= MOST_AXES or not 0 < len(planes) <= MOST_PLANES:
        overflow()
    for plane in planes:
        view = read_plane(plane, pipeline.shape, itemsize, False)
        view.memory, buffers[pipeline.sources.count] = <Memory>pipeline.sources.count, plane[2]
        for position in range(0 if steps is None else pipeline.shape.count):
            view.axes[position].step = steps[position]
        for other in pipeline.sources:
            if buffers[<int>other.memory] == buffers[<int>view.memory] and move_together(view, other):
                view.memory = other.memory
        pipeline.sources.add(view)
    pipeline.colour.decoding.mixes = read_mixes(source.mixes)
    pipeline.colour.decoding.low_bit = source.ten_bits_at or 0
    return 0


cdef inline View read_scales(scales, Shape shape) except *:
    view = read_plane(scales.entries, shape, scales.itemsize, False)
    view.memory = TABLE
    for position in range(shape.count):
        view.axes[position].start, view.axes[position].step = scales.starts[position], scales.steps[position]
    return view


cdef inline int read_stage(Pipeline* pipeline, description) except -1:
    cdef Stage stage
    kernel, stage.itemsize, types, stage.has_options, scales = description
    stage.number, stage.kernel, stage.table, stage.header = pipeline.stages.count, kernel_named(kernel), 0, 0
    stage.source_type = stage.target_type = TP_UINT8
    if types:
        stage.source_type, stage.target_type = type_named(types[0]), type_named(types[1])
    if scales is not None:
        stage.table, stage.header = pipeline.tables.count, scales.header
        pipeline.tables.add(read_scales(scales, pipeline.shape))
    pipeline.stages.add(stage)
    return 0


cdef inline Repeat read_repeat(description) except *:
    cdef Repeat repeat
    repeat.cell = Cell(description.cell[0], description.cell[1])
    for part in description.parts:
        repeat.parts.add(Part(FILLER, 0, part) if type(part) is int else Part(part.component, part.column, 0))
    return repeat


cdef inline Gap read_gap(description) except *:
    cdef Gap gap
    gap.offset, gap.size = description.offset, description.size
    for loop in description.loops:
        gap.loops.add(tp_loop(loop[0], loop[1], 0, 0, 0))
    return gap


cdef inline int read_target(Pipeline* pipeline, target) except -1:
    packed_size, encoding = target.packed_size, target.encoding
    shape, is_padded = with_border(pipeline.shape, pipeline.border), packed_size is not None and encoding is None
    for plane in target.planes:
        pipeline.targets.add(read_plane(plane, shape, target.dtype.itemsize, is_padded))
    if packed_size is not None:
        pipeline.packed_bytes = packed_size
    if encoding is not None:
        pipeline.colour.encoding.mixes = read_mixes(encoding.mixes)
        pipeline.colour.encoding.chroma = Cell(encoding.chroma[0], encoding.chroma[1])
        for repeat in encoding.repeats:
            pipeline.colour.encoding.repeats.add(read_repeat(repeat))
        for gap in encoding.gaps:
            pipeline.gaps.add(read_gap(gap))
    return 0


cdef inline int read_pipeline(Pipeline* pipeline, description, int* buffers) except -1:
    cdef List[uint8_t] value
    source, stages, target, channel_axis, border, resample = description
    read_source(pipeline, source, buffers)
    options = uniform_view(TABLE, TABLE_HEADER, sizeof(float), pipeline.shape.count)
    if channel_axis is not None:
        options = with_axis(options, channel_axis, plain_axis(sizeof(float), 0))
    pipeline.tables.add(options)
    for stage in stages:
        read_stage(pipeline, stage)
    if border is not None and (border.top or border.bottom or border.left or border.right):
        pipeline.border.top, pipeline.border.bottom, pipeline.border.left, pipeline.border.right = border[:4]
        for byte in <bytes?>border.value:
            value.add(byte)
        pipeline.border.value = value
    pipeline.bands.exist, pipeline.bands.has_blanks = resample is not None, resample and resample.has_blanks
    pipeline.packed_bytes = NOT_PACKED
    if target is not None:
        read_target(pipeline, target)
    return 0
