"""A failed thread start or allocation is survived, and calls leak nothing."""

import platform

import pytest

from support.processes import run_python

pytestmark = [
    pytest.mark.native,
    pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads /proc, and asks glibc's allocator"),
]

SCARCITY = """
        import contextlib, resource
        import numpy as np
        import tensorpack as tp
        from tensorpack._native.run.pool import started_workers

        x = np.random.default_rng(0).integers(-128, 128, (4, 64, 200, 200), np.int8)
        expected = x.reshape(4, 2, 32, 200, 200).transpose(0, 1, 3, 4, 2).copy()

        @contextlib.contextmanager
        def address_space_left(nbytes):
            before = resource.getrlimit(resource.RLIMIT_AS)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + nbytes, before[1]))
            try:
                yield
            finally:
                resource.setrlimit(resource.RLIMIT_AS, before)
"""


def test_a_call_does_without_threads_that_cannot_start():
    code = """
        plan, out = tp.plan(x, "chw32", threads=3), np.zeros_like(expected)
        with address_space_left(3 << 19):  # less than a thread's stack
            plan(x, out=out)
        print(started_workers(), np.array_equal(out, expected))
        print(np.array_equal(plan(x), expected), started_workers())
    """
    assert run_python(SCARCITY + code).splitlines() == ["0 True", "True 2"]


def test_no_memory_for_the_result():
    code = """
        huge = np.broadcast_to(x, (100, *x.shape))
        with address_space_left(64 << 20):
            try:
                tp.pack(huge, "chw32")
            except MemoryError:
                print("refused")
            print(np.array_equal(tp.pack(x, "chw32", threads=1), expected))
    """
    assert run_python(SCARCITY + code).splitlines() == ["refused", "True"]


def test_no_memory_for_scratch():
    code = """
        plan = tp.plan(x, "chw32", dtype="float32", std=np.ones(64), threads=32)
        assert "scratch" in plan.explain()
        out, ballast = np.zeros(expected.shape, np.float32), []
        with address_space_left(0):
            with contextlib.suppress(MemoryError):
                while True:
                    ballast.append(bytes(64 << 10))
            del ballast[-1:]  # enough to raise an exception
            try:
                plan(x, out=out)
            except MemoryError as error:
                print("scratch" in str(error))
        print(out.any(), np.array_equal(plan(x, out=out), expected))
    """
    assert run_python(SCARCITY + code).splitlines() == ["True", "False True"]


def bytes_kept_by(calls, extra="pass"):
    """How much more is allocated after so many calls. Every 100 have a new shape, which is planned afresh."""
    code = f"""
        import contextlib, ctypes, gc, sys
        import numpy as np
        import tensorpack as tp
        from tensorpack import _cache as cache

        class Mallinfo(ctypes.Structure):
            _fields_ = [("unused", ctypes.c_int * 4), ("mapped", ctypes.c_int), ("obsolete", ctypes.c_int * 2),
                        ("in_heap", ctypes.c_int), ("rest", ctypes.c_int * 2)]

        mallinfo = ctypes.CDLL(None).mallinfo
        mallinfo.restype = Mallinfo
        floats, kept = np.ones((3, 82, 14, 18), np.float32), []

        def five_calls(x, name, scale):
            packed = tp.pack(x, name, dtype="int8", scale=np.full(x.shape[1], scale))
            tp.unpack(packed, name, x.shape, scale=scale)
            tp.repack(packed, tp.Layout(name, x.shape, "int8"), "linear")
            tp.pack(x, "hwc")
            with contextlib.suppress(tp.BufferSizeError):
                tp.pack(x, "hwc", out=np.empty(1, np.uint8))

        def allocated_after(numbers):
            for i in numbers:
                # No shape recurs within 15,477. None is under 1 KiB, since NumPy keeps freed blocks of those sizes.
                x = floats[: 1 + i % 3, : 16 + i % 67, : 8 + i % 7, : 8 + i % 11]
                for _ in range(20):
                    five_calls(x, ("chw4", "chw32")[i % 2], 1.0 + i)
                tp.plan(x, "hwc")(x)
                {extra}
            cache.clear()
            (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
            gc.collect()
            return mallinfo().mapped + mallinfo().in_heap

        before = allocated_after(range(100))  # fills the bounded caches
        print(allocated_after(range(100, {100 + calls // 100})) - before)
    """
    # So that glibc sees every object, and counts none that was freed.
    allocators = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    return int(run_python(code, timeout=120 + calls // 1000, **allocators))


# Bytes that may come and go, however many calls there are.
NOISE = 2 << 10


def test_calls_with_changing_shapes_leak_nothing(pytestconfig):
    assert bytes_kept_by(pytestconfig.getoption("calls")) < NOISE


def test_a_leak_of_one_object_per_shape_is_noticed():
    assert bytes_kept_by(10_000, "kept.append(object())") > NOISE
