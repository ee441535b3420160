"""A DLPack producer written from the specification with ctypes, whose every field a test can set."""

import ctypes as c

DELETER = c.CFUNCTYPE(None, c.c_void_p)
READ_ONLY, IS_COPY = 1, 2
INT64S = c.POINTER(c.c_int64)


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", INT64S),
        ("strides", INT64S),
        ("byte_offset", c.c_uint64),
    )


class Unversioned(c.Structure):
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", DELETER))


class Versioned(c.Structure):
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("context", c.c_void_p),
        ("deleter", DELETER),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
capsule_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))


def int64s(values):
    return None if values is None else (c.c_int64 * max(len(values), 1))(*values)


class Producer:
    """Shares `array` as the type `code`. `version` None is the older protocol. `fields` override the tensor's."""

    def __init__(self, array, code, *, version=1, flags=0, **fields):
        self.array, self.version, self.deleted, self.capsules = array, version, 0, []
        strides = [stride // array.itemsize for stride in array.strides]
        fields = {"shape": array.shape, "strides": strides, "data": array.ctypes.data, "ndim": array.ndim} | fields
        fields = {"device_type": 1, "code": code, "bits": 8 * array.itemsize, "lanes": 1} | fields
        self.lists = {name: int64s(fields[name]) for name in ("shape", "strides")}
        self.deleter = DELETER(self.delete)
        parts = {"tensor": Tensor(**fields | self.lists), "deleter": self.deleter}
        self.managed = Unversioned(**parts) if version is None else Versioned(major=version, flags=flags, **parts)

    def delete(self, address):
        self.deleted += 1 if address == c.addressof(self.managed) else 1000

    def __dlpack__(self, **options):
        if self.version is None and options:
            raise TypeError("unexpected keyword argument")
        name = b"dltensor" if self.version is None else b"dltensor_versioned"
        self.capsules.append(new_capsule(c.addressof(self.managed), name, None))
        return self.capsules[-1]

    def is_settled(self):
        """Whether each capsule has been marked as used, and its deleter called once."""
        return self.deleted == len(self.capsules) and all(capsule_name(x).startswith(b"used_") for x in self.capsules)
