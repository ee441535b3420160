# cython: infer_types=True
# Whole numbers that cannot wrap round.
#
# Every view's reach is checked once, and offsets stay within a small multiple of it. Products of extents and of
# periods have no such bound, and go through the functions here.
from tensorpack._native.plan.arena cimport Index, List, overflow


cdef extern from * nogil:
    Index ENDLESS "((ptrdiff_t)1 << 61)"  # more than any size
    bint __builtin_mul_overflow(Index, Index, Index*)


cdef inline Index magnitude(Index number) noexcept nogil:
    return -number if number < 0 else number


cdef inline Index capped_product(Index a, Index b) noexcept nogil:
    """Of two counts. ENDLESS stands for any result beyond it."""
    cdef Index result = 0
    return ENDLESS if __builtin_mul_overflow(a, b, &result) or result > ENDLESS else result


cdef inline Index checked(Index number) noexcept nogil:
    if not -ENDLESS < number < ENDLESS:
        overflow()
    return number


cdef inline Index checked_product(Index a, Index b) noexcept nogil:
    checked(capped_product(magnitude(checked(a)), magnitude(checked(b))))
    return a * b


cdef inline Index volume(List[Index] extents) noexcept nogil:
    cdef Index result = 1
    for extent in extents:
        result = capped_product(result, extent)
    return result


cdef inline Index divide_down(Index number, Index divisor) noexcept nogil:
    """Python's `//`, for a positive divisor."""
    return number // divisor - (number % divisor < 0)


cdef inline Index divide_up(Index number, Index divisor) noexcept nogil:
    return -divide_down(-number, divisor)


cdef inline Index remainder(Index number, Index divisor) noexcept nogil:
    return number - divide_down(number, divisor) * divisor


cdef inline Index gcd(Index a, Index b) noexcept nogil:
    while b:
        a, b = b, a % b
    return magnitude(a)


cdef inline Index capped_lcm(Index a, Index b) noexcept nogil:
    return capped_product(a // gcd(a, b), b)


cdef inline List[Index] ascending(List[Index] keys) noexcept nogil:
    """The positions of a few keys, least key first. Equal keys keep their order."""
    cdef List[Index] order
    cdef Index position, place
    for position in range(keys.count):
        order.add(position)
        place = position
        while place and keys[order[place - 1]] > keys[position]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = position
    return order
