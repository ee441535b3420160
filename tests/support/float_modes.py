"""Sets the calling thread's floating-point mode through glibc's `fenv_t`."""

import contextlib
import ctypes
import platform

import pytest

# The control register's index among fenv_t's 32-bit words, its status bits, and the bits of each mode.
_REGISTERS = {
    "x86_64": (7, 0x3F, {"flush": 0x8040, "down": 0x2000, "up": 0x4000, "to zero": 0x6000}),
    "aarch64": (0, 0, {"flush": 0x1080000, "down": 0x800000, "up": 0x400000, "to zero": 0xC00000}),
}
MODES = ("flush", "down", "up", "to zero")


@contextlib.contextmanager
def float_mode(mode):
    """The block runs in `mode`, and must leave it as it is."""
    if platform.libc_ver()[0] != "glibc" or platform.machine() not in _REGISTERS:
        pytest.skip("the layout of fenv_t is not known here")
    word, status, bits = _REGISTERS[platform.machine()]
    libm = ctypes.CDLL("libm.so.6")
    before, wanted, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    for environment in (before, wanted):
        libm.fegetenv(environment)
    wanted[word] |= bits[mode]
    libm.fesetenv(wanted)
    libm.fegetenv(wanted)  # a CPU may lack some of the bits
    try:
        yield
        libm.fegetenv(after)
    finally:
        libm.fesetenv(before)
    assert after[word] | status == wanted[word] | status != before[word] | status
