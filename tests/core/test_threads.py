"""Threads, the GIL, fork, Ctrl-C and exit."""

import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.layouts import vendor_pack
from support.numerics import encode
from support.processes import run_python
from support.samples import random_bits, random_values

pytestmark = pytest.mark.threads

# For child processes: a tensor that is worth several threads, and its packed form by NumPy.
PRELUDE = """
        import os, signal, threading, time
        import numpy as np
        import tensorpack as tp
        from tensorpack._native.run.pool import started_workers

        x = np.random.default_rng(0).integers(-128, 128, (4, 64, 200, 200), np.int8)
        expected = x.reshape(4, 2, 32, 200, 200).transpose(0, 1, 3, 4, 2).tobytes()
"""


@pytest.mark.parametrize("threads", [None, 1, 2, 3, 7, 1000, np.int8(2)], ids=repr)
def test_any_thread_count_gives_the_same_bytes(threads, rng):
    x = random_bits(rng, (3, 70, 101, 103), "float16")
    packed = tp.pack(x, "chw32", threads=threads)
    assert_same(packed, vendor_pack(x, "CHW32"))
    assert_same(tp.unpack(packed, "chw32", x.shape, threads=threads), x)


@pytest.mark.parametrize("shape", [(1, 3, 9, 9), (1, 35, 120, 130)], ids=str)
def test_many_threads_share_one_plan(shape, rng):
    inputs = [random_values(rng, shape, "float32") for _ in range(6)]
    scale = rng.uniform(0.3, 2, shape[1])
    plan = tp.plan(inputs[0], "chw32", dtype="int8", scale=scale, threads=2)

    def work(x):
        expected = vendor_pack(encode(x, "int8", scale=scale), "CHW32")
        for _ in range(15):
            assert_same(plan(x), expected)
        assert_same(pickle.loads(pickle.dumps(plan))(x), expected)

    with ThreadPoolExecutor(len(inputs)) as pool:
        list(pool.map(work, inputs))


def test_threads_with_their_own_options_share_the_cache(rng):
    pixels = random_bits(rng, (3, 100, 120), "uint8")

    def work(std):
        for width in (*range(1, 40), *[120] * 30):
            x = pixels[..., :width]
            assert_same(tp.pack(x, "linear", dtype="float16", std=std), encode(x, "float16", std=std))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(1, 7)))


@pytest.mark.native
def test_the_gil_is_released():
    """Without a timed switch, this thread runs during the other's calls only if one of them lets go of the GIL."""
    x, seen = np.ones((4, 64, 200, 200), np.int8), threading.Event()
    plan = tp.plan(x, "chw32", threads=1)
    out, calls = plan(x), []

    def work():
        while len(calls) < 500 and not seen.is_set():
            calls.append(plan(x, out=out))

    worker, interval = threading.Thread(target=work), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        seen.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) < 500


@pytest.mark.parametrize(
    ("setting", "call", "workers"),
    [
        ("3", "tp.pack(x, 'chw32')", 2),
        ("1", "tp.pack(x, 'chw32')", 0),
        ("3", "tp.pack(x, 'chw32', threads=1)", 0),
        ("3", "tp.pack(x[:1, :, :8], 'chw32')", 0),
        ("1", "tp.pack(x, 'chw32', threads=2)", 1),
    ],
)
def test_how_many_threads_are_started(setting, call, workers):
    assert run_python(f"{PRELUDE}        {call}; print(started_workers())", TENSORPACK_NUM_THREADS=setting) == str(
        workers
    )


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_keeps_to_the_cpus_that_the_process_may_use():
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        tp.pack(x, "chw32")
        print(started_workers())
    """
    assert run_python(PRELUDE + code, TENSORPACK_NUM_THREADS="") == "0"


def test_a_bad_thread_setting_is_refused():
    with pytest.raises(AssertionError, match="TensorpackError: TENSORPACK_NUM_THREADS is 'many'"):
        run_python(PRELUDE + "        tp.pack(x, 'chw32')", TENSORPACK_NUM_THREADS="many")


@pytest.mark.native
def test_fork_while_another_thread_packs():
    code = """
        done, right = threading.Event(), []

        def keep_packing():
            while not done.is_set():
                right.append(tp.pack(x, "chw32", threads=3).tobytes() == expected)
                tp.pack(x[..., : len(right) % 200], "chw4")  # so that some forks come during planning

        packer = threading.Thread(target=keep_packing)
        packer.start()
        statuses = []
        for _ in range(12):
            time.sleep(0.003)
            if (child := os.fork()) == 0:
                signal.alarm(30)
                same = tp.pack(x, "chw32", threads=3).tobytes() == expected
                os._exit(0 if same and started_workers() == 2 else 1)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        packer.join()
        print(set(statuses), set(right))
    """
    assert run_python(PRELUDE + code) == "{0} {True}"


@pytest.mark.native
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_call(threads):
    code = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ones = np.broadcast_to(np.ones((32, 512, 512), np.int8), (384, 32, 512, 512))
        out = np.zeros(ones.size, np.int8)  # 3 GiB of pages that cost nothing until they are written
        samples = out[:: 2**23]

        def interrupt_once_started():
            while not samples.any():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt_once_started, daemon=True).start()
        try:
            tp.pack(ones, "chw32", out=out, threads={threads})
        except KeyboardInterrupt:
            print("stopped early:", not samples.all())
        print("still works:", tp.pack(x, "chw32", threads={threads}).tobytes() == expected)
    """
    assert run_python(PRELUDE + code).splitlines() == ["stopped early: True", "still works: True"]


@pytest.mark.parametrize("busy", [False, True])
def test_exit_with_the_pool_alive(busy):
    code = f"""
        def keep_packing():
            while {busy}:
                tp.pack(x, "chw32", threads=3)

        tp.pack(x, "chw32", threads=3)
        threading.Thread(target=keep_packing, daemon=True).start()
        time.sleep(0.02)
        print(started_workers())
    """
    assert run_python(PRELUDE + code) == "2"
