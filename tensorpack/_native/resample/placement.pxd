# cython: infer_types=True
# Where each fit puts a picture. The roundings are those of the libraries whose fits these are.
from libc.math cimport ceil, rint

from tensorpack._native.plan.arena cimport Index


# In the order of description.FITS.
cdef enum Rule:
    STRETCH, LETTERBOX, LETTERBOX_CORNER, CROP, CROP_FLOOR, TEXT_LINE, PAD, AS_GIVEN

cdef struct Size:
    Index height, width

# The scaled picture in the target. It may stick out.
cdef struct Place:
    Index height, width, top, left

cdef struct Fit:
    Rule rule
    Index short_side  # 0 for the target's
    Place given


cdef inline Place letterboxed(Size source, Size target, bint is_centred) noexcept nogil:
    cdef double ratio = min(<double>target.height / source.height, <double>target.width / source.width)
    cdef double height = source.height * ratio, width = source.width * ratio
    if not is_centred:
        return Place(max(<Index>height, 1), max(<Index>width, 1), 0, 0)
    cdef Index rows = max(<Index>rint(height), 1), columns = max(<Index>rint(width), 1)
    return Place(rows, columns, (target.height - rows) // 2, (target.width - columns) // 2)


cdef inline Index centred(Index scaled, Index room, Rule rule) noexcept nogil:
    if scaled < room:
        return (room - scaled) // 2
    return -(<Index>rint((scaled - room) / 2.0) if rule == CROP else (scaled - room) // 2)


cdef inline Place cropped(Size source, Size target, Fit fit) noexcept nogil:
    cdef Index wanted = fit.short_side or min(target.height, target.width), shorter = min(source.height, source.width)
    cdef Index height = wanted * source.height // shorter, width = wanted * source.width // shorter
    return Place(height, width, centred(height, target.height, fit.rule), centred(width, target.width, fit.rule))


cdef inline Place place_of(Size source, Size target, Fit fit) noexcept nogil:
    cdef Index width
    if fit.rule == STRETCH:
        return Place(target.height, target.width, 0, 0)
    if fit.rule == PAD:
        return Place(source.height, source.width, 0, 0)
    if fit.rule == TEXT_LINE:
        width = <Index>ceil(target.height * (<double>source.width / source.height))
        return Place(target.height, min(width, target.width), 0, 0)
    if fit.rule == LETTERBOX or fit.rule == LETTERBOX_CORNER:
        return letterboxed(source, target, fit.rule == LETTERBOX)
    return fit.given if fit.rule == AS_GIVEN else cropped(source, target, fit)
