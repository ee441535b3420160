# cython: infer_types=True
# The steps that mix a tile's channels from its three components.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport TP_DECODE, tp_mix
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport divide_up, magnitude
from tensorpack._native.plan.colour cimport (
    C, H, N, W, Mixes, add_rows, as_planes, channels_of, four, has_dense_rows, is_pixels, move_pixels, row_box,
    sample_step, scratch_planes, sharers_of, suit_kernels
)
from tensorpack._native.plan.draft cimport Tile
from tensorpack._native.plan.program cimport Shape
from tensorpack._native.plan.views cimport (
    Axis, Digit, View, Views, is_plain, offset_of, plain_axis, sliced, stride_of, with_axis
)


cdef struct Decoding:
    Mixes mixes  # the source's channels. With none, its components go to the target as they are
    Index low_bit  # of the ten in a 16-bit sample
    uint8_t filler  # for the padding of the target's pixels


cdef inline View shared_by_pairs(View samples, Index phase) noexcept nogil:
    """Dense samples, as the component of twice as many pixels."""
    cdef List[Digit] digits
    digits.add(Digit(2, samples.itemsize))
    digits.add(Digit(1, 0))
    return with_axis(samples, W, Axis(digits, phase, 1, 0))


cdef inline View dense_chroma(Tile* tile, Shape shape, View chroma) noexcept nogil:
    phase = chroma.axes[W].start % 2
    shape = shape.replaced(C, 1).replaced(W, divide_up(phase + shape[W], 2))
    chroma.offset += offset_of(chroma.axes[W], 0)
    samples = scratch_planes(tile, shape, chroma.itemsize)
    move_pixels(tile, shape, samples, with_axis(chroma, W, plain_axis(sample_step(chroma), 0)))
    return shared_by_pairs(samples, phase)


cdef inline Views readable(Tile* tile, Shape shape, Views components) noexcept nogil:
    """The components, or copies of them if the kernel cannot read them where they are."""
    cdef Views copies
    if suit_kernels(components):
        return components
    if sharers_of(components[1]) == 1:
        return channels_of(as_planes(tile, shape, components), 3)
    copies.add(as_planes(tile, shape, components.first(1)))
    for chroma in components.without(0):
        copies.add(dense_chroma(tile, shape, chroma))
    return copies


cdef inline void add_decoding(Tile* tile, Shape shape, View target, Views components, Decoding decoding) noexcept nogil:
    cdef Mixes mixes = decoding.mixes
    if not has_dense_rows(target) and stride_of(target.axes[C]) < 0:  # pixels are written in the order of memory
        target, mixes = sliced(target, C, 2, -1), mixes.replaced(0, mixes[2]).replaced(2, mixes[0])
    operands = four(target, components[0], components[1], components[2])
    box = row_box(shape[W], operands, mixes)
    box.colour.low_bit, box.colour.filler = decoding.low_bit, decoding.filler
    box.colour.channel_step = stride_of(target.axes[C])
    add_rows(tile, TP_DECODE, box, shape, operands)


cdef inline bint can_decode_into(View target, Mixes mixes) noexcept nogil:
    """Planes, or pixels of three channels and at most one byte of padding."""
    if target.axes.count != 4 or not is_plain(target.axes[C]) or not is_plain(target.axes[W]):
        return False
    padding = target.axes[C].padding
    if target.axes[N].padding or target.axes[H].padding or target.axes[W].padding or padding > 1:
        return False
    if has_dense_rows(target):
        return not padding
    if mixes.count != 3 or not is_pixels(target, 3 + padding):
        return False
    return mixes[0].weights[0] == mixes[1].weights[0] == mixes[2].weights[0]


cdef inline View decoded(
    Tile* tile, Shape shape, Views components, Decoding decoding, const View* target
) noexcept nogil:
    """Computes the channels: in `target` if there is one and they can go there, else as planes in scratch."""
    cdef Views spanned
    cdef Index step = components[0].axes[W].step, back = max(-step, 0) * (shape[W] - 1)
    cdef View result
    cdef bint in_place
    shape = shape.replaced(C, decoding.mixes.count)
    if step == 1 or sharers_of(components[1]) == 1:
        in_place = target != NULL and can_decode_into(target[0], decoding.mixes)
        result = target[0] if in_place else scratch_planes(tile, shape, 1)
        add_decoding(tile, shape, result, readable(tile, shape, components), decoding)
        return result

    # Chroma serves neighbours, so all the pixels from the first to the last are decoded, and some picked afterwards.
    for component in components:
        spanned.add(with_axis(component, W, Axis(component.axes[W].digits, component.axes[W].start - back, 1, 0)))
    shape = shape.replaced(W, magnitude(step) * (shape[W] - 1) + 1)
    result = scratch_planes(tile, shape, 1)
    add_decoding(tile, shape, result, readable(tile, shape, spanned), decoding)
    return sliced(result, W, back, step)


cdef inline View in_eight_bits(Tile* tile, Shape shape, View component, Index low_bit) noexcept nogil:
    """Ten-bit samples are rounded as luma is, with no weight for the chroma, which may then be any."""
    cdef Views components
    cdef Mixes alone
    cdef tp_mix[1] mix = [tp_mix(128, [256, 0, 0])]
    if component.itemsize == 1:
        return component
    components.add(component)
    alone.add(mix[0])
    words, result = as_planes(tile, shape, components), scratch_planes(tile, shape.replaced(C, 1), 1)
    unused = shared_by_pairs(words, 0)
    unused.offset += offset_of(words.axes[W], 0)
    add_decoding(tile, shape, result, four(result, words, unused, unused).without(0), Decoding(alone, low_bit, 0))
    return result
