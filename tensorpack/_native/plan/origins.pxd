# cython: infer_types=True
# A region's origin is an operand. Along each axis it splits into a phase, on which the program depends, and a shift
# of whole blocks, which only moves the source's address.
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport magnitude
from tensorpack._native.plan.colour cimport C, Mixes
from tensorpack._native.plan.pipeline cimport Pipeline
from tensorpack._native.plan.views cimport Axis, offset_of_position


cdef inline Index phase_in_blocks(Axis axis, Index first, Index extent) noexcept nogil:
    """Only a block whose edge the indices cross, at an uneven pace, makes their place in it matter."""
    for digit in axis.digits:
        first %= digit.block
        if axis.step % digit.block and first + (extent - 1) * magnitude(axis.step) >= digit.block:
            break
    return first


cdef inline Index phase_of(Pipeline* pipeline, Index position, Index first) noexcept nogil:
    cdef Index shared = 1
    if pipeline.sources.count == 1:
        return phase_in_blocks(pipeline.sources[0].axes[position], first, pipeline.shape[position])
    for index in range(pipeline.sources.count):  # colour is worked out for whole cells of pixels
        shared = max(shared, pipeline.sources[index].axes[position].digits[0].block)
    return first if position == C else first % shared


cdef inline void split_origin(Pipeline* pipeline, const Index* origin, Index* phases, Index* shifts) noexcept nogil:
    """`shifts` gets the bytes for each of the source's memories."""
    for position in range(pipeline.shape.count):
        phases[position] = phase_of(pipeline, position, origin[position]) if origin[position] else 0
    for view in pipeline.sources:
        shifts[<int>view.memory] = 0
        for position in range(pipeline.shape.count):
            shift = offset_of_position(view.axes[position].digits, origin[position] - phases[position])
            shifts[<int>view.memory] += shift


cdef inline Pipeline at_phases(Pipeline pipeline, const Index* phases) noexcept nogil:
    cdef Mixes channels
    pipeline.sources = pipeline.sources.copy()
    for index in range(pipeline.sources.count):
        axes = pipeline.sources[index].axes = pipeline.sources[index].axes.copy()
        for position in range(axes.count):
            axes[position].start = phases[position] + max(-axes[position].step, 0) * (pipeline.shape[position] - 1)
    if pipeline.colour.decoding.mixes.count:
        for index in range(pipeline.shape[C]):
            channels.add(pipeline.colour.decoding.mixes[axes[C].start + index * axes[C].step])
        pipeline.colour.decoding.mixes = channels
    if not pipeline.targets.count:  # a scan goes through the source in its own order
        pipeline.targets = pipeline.sources.first(1)
    return pipeline
