"""Turns a call's arguments into a cache key that is equal only where they mean the same.

Python's own equality will not do: True == 1, 0.0 == -0.0, another library's enum member equals its number, and lists,
slices and arrays have no hash.
"""

import enum

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcpy
from libcpp.string cimport string

cnp.import_array()

cdef enum:
    MAX_BYTES = 64 << 20  # lists that hold each other many times over would never end
    MAX_DEPTH = 4
    MAX_TYPES = 256
    RECENT = 64
    MAX_RECENT_BYTES = 1024

cdef dict _constant_types = {}
# Keys by the addresses of their objects. Hashing and comparing those objects would be half the cost of a small call.
cdef list _recent = [None] * RECENT
cdef string _spare_raw  # lent to one call at a time, which then need not allocate


@cython.final
@cython.auto_pickle(False)
cdef class Key:
    cdef string raw
    cdef list objects
    cdef Py_hash_t hashed

    def __cinit__(self):
        self.objects = []

    def __hash__(self):
        return self.hashed

    def __eq__(self, other):
        return type(other) is Key and self.raw == (<Key>other).raw and self.objects == (<Key>other).objects


cdef inline void _put(string& raw, char tag, const void* data, size_t size):
    raw.push_back(tag)
    raw.append(<const char*>data, size)


cdef bint _is_constant(value) except -1:
    """A tensor of scales is hashable, yet can change between calls. Ask each type only once."""
    kind = type(value)
    constant = _constant_types.get(kind)
    if constant is None:
        constant = (
            value is Ellipsis
            or isinstance(value, (type, cnp.dtype, enum.Enum))
            or hasattr(kind, "__members__")  # pybind11's enums
            or kind.__module__ == "tensorpack" or kind.__module__.startswith("tensorpack._")
            or (kind.__module__, kind.__name__) == ("torch", "dtype")
        ) and kind.__hash__ is not None
        if len(_constant_types) < MAX_TYPES:
            _constant_types[kind] = constant
    return constant


cdef inline bint _add(string& raw, list objects, value, int depth) except -1:
    """Numbers and structure go to `raw`; names and other constants go to `objects`."""
    if value is None or value is True or value is False:
        raw.push_back(<char>b"N" if value is None else <char>b"T" if value is True else <char>b"F")
        return True
    return _add_other(raw, objects, value, depth)


cdef bint _add_other(string& raw, list objects, value, int depth) except -1:
    cdef double real
    cdef long long whole
    cdef int overflow = 0
    cdef cnp.ndarray array
    kind = type(value)
    if kind is float:
        real = PyFloat_AS_DOUBLE(value)
        _put(raw, b"f", &real, sizeof(real))
    elif kind is int:
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
        _put(raw, b"i", &whole, sizeof(whole))
    elif kind is str:
        raw.push_back(b"s")
        objects.append(value)
    elif kind is slice:
        raw.push_back(b":")
        return _add(raw, objects, (value.start, value.stop, value.step), depth)
    elif isinstance(value, (tuple, list)):
        raw.push_back(b"(" if isinstance(value, tuple) else b"[")
        for item in value:
            if depth == MAX_DEPTH or raw.size() > MAX_BYTES or not _add(raw, objects, item, depth + 1):
                return False
        raw.push_back(b")")
    elif kind is cnp.ndarray or isinstance(value, cnp.generic):
        array = cnp.PyArray_FROM_O(value)
        if cnp.PyArray_NBYTES(array) > MAX_BYTES or array.descr.kind in b"OT":
            return False
        array = cnp.PyArray_GETCONTIGUOUS(array)
        _add_geometry(raw, objects, array)
        _put(raw, b"=", array.data, cnp.PyArray_NBYTES(array))
    elif not _is_constant(value):
        return False
    else:
        raw.push_back(b"o")
        objects.append(kind)
        objects.append(value)
    return not overflow


cdef void _add_geometry(string& raw, list objects, cnp.ndarray array):
    _put(raw, <char>array.ndim, array.shape, array.ndim * sizeof(cnp.npy_intp))
    _put(raw, b"/", array.strides, array.ndim * sizeof(cnp.npy_intp))
    objects.append(array.descr)


cdef Py_ssize_t _slot(const string& raw, list objects) noexcept:
    cdef uint64_t mixed = 0, word, odd = 0x9E3779B97F4A7C15ULL
    cdef size_t at
    for at in range(raw.size() // 8):
        memcpy(&word, raw.data() + 8 * at, 8)
        mixed = (mixed ^ word) * odd
    for at in range(raw.size() // 8 * 8, raw.size()):
        mixed = (mixed ^ <uint64_t>raw.data()[at]) * odd
    for value in objects:
        mixed = (mixed ^ <uintptr_t><void*>value) * odd
    return (mixed >> 56) % RECENT


cdef bint _is_made_of(Key key, const string& raw, list objects) noexcept:
    cdef Py_ssize_t position
    if key is None or key.raw != raw or len(key.objects) != len(objects):
        return False
    for position in range(len(objects)):
        if key.objects[position] is not objects[position]:
            return False
    return True


def fingerprint(array, *values):
    """A key for `values` and for the shape, strides and dtype of `array` (or None); None if there can be no key."""
    cdef string raw
    cdef list objects = []
    raw.swap(_spare_raw)
    if cnp.PyArray_Check(array):
        _add_geometry(raw, objects, <cnp.ndarray>array)
    for value in values:
        if not _add(raw, objects, value, 0):
            return None
    cdef Py_ssize_t slot = _slot(raw, objects)
    cdef Key key = _recent[slot]
    if not _is_made_of(key, raw, objects):
        key = Key()
        key.raw, key.objects, key.hashed = raw, objects, hash((<bytes>raw, *objects))
        if raw.size() <= MAX_RECENT_BYTES:
            _recent[slot] = key
    if raw.size() <= MAX_RECENT_BYTES:
        raw.clear()
        raw.swap(_spare_raw)
    return key


def forget_keys():
    _recent[:] = [None] * RECENT
