"""`BufferQueue`: its two forms, its restrictions, a model of its states, and threads."""

import copy
import itertools
import mmap
import queue
import re
import sys
import threading
import time
from collections import Counter, deque
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.processes import run_python

PATIENCE = 60  # seconds; only a hang takes this long


def address(slot):
    return slot.array.ctypes.data


def in_thread(call, *arguments, **options):
    """A daemon, so that a hang fails its test instead of keeping the process alive."""
    future = Future()

    def run():
        try:
            future.set_result(call(*arguments, **options))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def blocked(q, call, *arguments, **options):
    """Starts the call in a thread, and returns once it waits on the queue."""
    waiting = q._waiting
    future = in_thread(call, *arguments, **options)
    while q._waiting == waiting:
        assert not future.done(), future.exception()
        time.sleep(0.001)
    return future


def test_a_packed_tensor_arrives(rng):
    layout = tp.Layout("nc1hwc0", (1, 3, 5, 7), "float16")
    x = rng.normal(size=layout.shape).astype("float16")
    q = tp.BufferQueue(layout, 2)
    sent = q.alloc()
    tp.pack(x, layout, out=sent.array)
    q.enqueue(sent)
    assert_same(q.dequeue().array, tp.pack(x, layout))


@pytest.mark.parametrize(
    "layout", [tp.Layout("linear", (7,), "int4"), tp.Layout("linear", (), "float32"), tp.ImageLayout("nv12", 4, 6)]
)
def test_a_slot_is_like_its_layouts_empty(layout):
    array = tp.BufferQueue(layout, 1).alloc().array
    assert (array.shape, array.dtype) == (layout.empty().shape, layout.empty().dtype)


def test_slots_are_aligned_and_apart():
    q = tp.BufferQueue(300, 64)
    slots = [q.alloc() for _ in range(64)]
    assert {(slot.array.shape, slot.array.dtype.name) for slot in slots} == {((300,), "uint8")}
    assert [address(slot) - address(slots[0]) for slot in slots] == list(range(0, 64 * 512, 512))
    assert address(slots[0]) % 256 == 0


def test_the_callers_memory_is_cut_at_32_bytes():
    with mmap.mmap(-1, 3 * 64) as memory:
        q = tp.BufferQueue(33, 3, memory=memory)
        for value in (1, 2, 3):
            q.alloc().array.fill(value)
        assert memory[:] == b"".join(bytes([value] * 33 + [0] * 31) for value in (1, 2, 3))
        del q  # nothing else may keep the mapping from closing


def test_unaligned_memory_is_used_from_its_first_boundary():
    memory = tp.Layout("linear", (96,), "uint8").empty()
    assert address(tp.BufferQueue(32, 2, memory=memory[1:]).alloc()) == memory.ctypes.data + 32
    with refused("has 94 bytes, but 2 buffers of 32 need 64, after 31", error=tp.BufferSizeError):
        tp.BufferQueue(32, 2, memory=memory[1:-1])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((8, 0), {}, "1 to 64"),
        ((8, 65), {}, "1 to 64"),
        ((0, 1), {}, "number of bytes"),
        (("chw32", 1), {}, "Pass a layout"),
        ((8, 1), {"depth": -1}, "depth is -1"),
        ((8, 1), {"memory": bytes(99)}, "writable"),
        ((8, 1), {"memory": np.zeros(999, "uint8")[::2]}, "C-contiguous"),
        ((8, 1), {"memory": np.zeros(99, object)}, "plain values"),
    ],
)
def test_bad_arguments(arguments, options, message):
    with refused(message):
        tp.BufferQueue(*arguments, **options)


@pytest.mark.parametrize("timeout", [-1, float("nan"), "1"])
def test_a_bad_timeout(timeout):
    with refused("timeout is"):
        tp.BufferQueue(8, 1).alloc(timeout=timeout)


@pytest.mark.parametrize("timeout", [0, 0.01])
def test_empty_and_full(timeout):
    q = tp.BufferQueue(8, 2, depth=1)
    with pytest.raises(queue.Empty):
        q.dequeue(timeout=timeout)
    first, second = q.alloc(), q.alloc()
    for either in (queue.Empty, queue.Full):
        with pytest.raises(either, match="All 2 buffers"):
            q.alloc(timeout=timeout)
    q.enqueue(first)
    with pytest.raises(queue.Full):
        q.enqueue(second, timeout=timeout)
    q.free(second)


def test_each_depth_has_one_form():
    ordered, in_place = tp.BufferQueue(8, 1), tp.BufferQueue(8, 1, depth=0)
    for method in ("alloc", "dequeue"):
        with refused("for depth 0"):
            getattr(ordered, method)(tp.Slot())
        with refused("only the in-place forms"):
            getattr(in_place, method)()
    with refused("no order"):
        iter(in_place)


def test_a_slot_kept_too_long_cannot_reach_the_next_owner():
    q = tp.BufferQueue(8, 1)
    freed = q.alloc()
    q.free(freed)
    sent = q.alloc()
    q.enqueue(sent)
    owner = q.dequeue()
    for stale, misuse in itertools.product((freed, sent), (q.free, q.enqueue, address)):
        with refused("holds no buffer"):
            misuse(stale)
    with pytest.raises(TypeError, match="two owners"):
        copy.copy(owner)
    with refused("not its array"):
        q.free(owner.array)
    q.free(owner)


def test_another_queues_slot_is_refused():
    mine, other, slot = tp.BufferQueue(8, 1, depth=0), tp.BufferQueue(8, 1, depth=0), tp.Slot()
    other.alloc(slot)
    for misuse in (mine.free, mine.enqueue):
        with refused("another queue"):
            misuse(slot)
    other.enqueue(slot)
    with refused("another queue"):
        mine.dequeue(slot, timeout=None)
    other.dequeue(slot)


def test_close_lets_the_consumer_finish():
    q = tp.BufferQueue(8, 3)
    q.enqueue(q.alloc())
    late = q.alloc()
    q.close()
    for call in (q.alloc, lambda: q.enqueue(late)):
        with refused("closed", error=tp.TensorpackError):
            call()
    q.free(late)
    assert [len(list(q)), len(list(q))] == [1, 0]
    with refused("closed", error=tp.TensorpackError):
        q.dequeue(timeout=None)


def test_the_first_error_reaches_the_consumer_after_the_frames():
    q, error = tp.BufferQueue(8, 2), OSError("camera unplugged")
    q.enqueue(q.alloc())
    for reason in (error, KeyError(), None):
        q.close(reason)
    slots = iter(q)
    q.free(next(slots))
    for call in (lambda: next(slots), q.dequeue):
        with pytest.raises(OSError) as caught:
            call()
        assert caught.value is error


def test_close_closes_even_when_given_no_exception():
    q = tp.BufferQueue(8, 1)
    for call in (lambda: q.close("done"), lambda: list(q)):
        with refused("takes an exception"):
            call()


@pytest.mark.parametrize(("count", "depth"), [(1, 1), (4, 2), (3, 8), (1, 0), (4, 0)])
def test_random_calls_agree_with_a_model(rng, count, depth):
    """Calls are drawn blindly, on stale slots too. The model knows buffers only by their address."""
    q = tp.BufferQueue(8, count, depth=depth)
    slots = deque((tp.Slot() for _ in range(count + 1)), maxlen=count + 2)
    held, queued, contents, outcomes = {}, {}, {}, Counter()  # the first two map a slot to its address

    def expected_error(verb, slot):
        if verb == "alloc":
            if not depth and (slot in held or slot in queued):
                return tp.LayoutError
            return queue.Empty if len(held) + len(queued) == count else None
        if verb == "dequeue":
            return None if (queued if depth else slot in queued) else queue.Empty
        if slot not in held:
            return tp.LayoutError
        return queue.Full if verb == "enqueue" and 0 < depth == len(queued) else None

    for step in range(4000):
        verb = ("alloc", "enqueue", "dequeue", "free")[rng.integers(4)]
        candidates = [*slots, *held]
        slot = candidates[rng.integers(len(candidates))]
        arguments = [] if depth and verb in ("alloc", "dequeue") else [slot]
        error = expected_error(verb, slot)
        outcomes[verb, error is None] += 1
        if error:
            with pytest.raises(error):
                getattr(q, verb)(*arguments)
            continue
        if returned := getattr(q, verb)(*arguments):
            slots.append(slot := returned)
        if verb == "alloc":
            assert address(slot) not in [*held.values(), *queued.values()]
            held[slot] = address(slot)
        elif verb == "dequeue":
            held[slot] = queued.pop(next(iter(queued)) if depth else slot)
        elif verb == "enqueue":
            queued[slot] = held.pop(slot)
        else:
            del held[slot]
        for owner, where in held.items():
            stamp = owner.array.view("int64")
            assert address(owner) == where and contents.get(where, stamp[0]) == stamp[0]
            stamp[0] = contents[where] = step
    assert len(outcomes) == 8 and len(contents) == count


@pytest.fixture
def restless():
    """Switches threads as often as Python can."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


@pytest.mark.threads
@pytest.mark.parametrize(("count", "depth"), [(1, 1), (5, 2), (16, 16)])
def test_many_threads_lose_and_double_nothing(restless, count, depth):
    layout = tp.Layout("linear", (1, 16, 2, 2), "int32")
    q, producers, each = tp.BufferQueue(layout, count, depth=depth), 6, 200

    def produce(first):
        for number in range(first, first + each):
            slot = q.alloc(timeout=None)
            tp.pack(np.full(layout.shape, number, "int32"), layout, out=slot.array)
            q.enqueue(slot, timeout=None)

    def consume():
        numbers = []
        for slot in q:
            (number,) = set(slot.array.ravel().tolist())
            numbers.append(number)
            q.free(slot)
        return numbers

    consumers = [in_thread(consume) for _ in range(5)]
    for producer in [in_thread(produce, index * each) for index in range(producers)]:
        producer.result(PATIENCE)
    q.close()
    received = [consumer.result(PATIENCE) for consumer in consumers]
    assert sorted(itertools.chain(*received)) == list(range(producers * each))
    for numbers, producer in itertools.product(received, range(producers)):
        from_one = [number for number in numbers if number // each == producer]
        assert from_one == sorted(from_one)


@pytest.mark.threads
def test_dequeue_in_place_waits_for_that_very_slot():
    q, wanted, other = tp.BufferQueue(8, 2, depth=0), tp.Slot(), tp.Slot()
    consumer = blocked(q, q.dequeue, wanted, timeout=float("inf"))
    q.alloc(other)
    q.enqueue(other)
    with pytest.raises(queue.Empty):
        q.dequeue(wanted, timeout=0.01)
    assert not consumer.done()
    q.alloc(wanted)
    wanted.array.fill(7)
    q.enqueue(wanted)
    consumer.result(PATIENCE)
    assert wanted.array.tolist() == [7] * 8


@pytest.mark.threads
def test_a_slot_that_two_threads_enqueue_is_queued_once():
    q = tp.BufferQueue(8, 2, depth=1)
    q.enqueue(q.alloc())
    shared = q.alloc()
    rivals = [blocked(q, q.enqueue, shared, timeout=None) for _ in range(2)]
    q.dequeue()
    assert {type(rival.exception(PATIENCE)) for rival in rivals} == {type(None), tp.LayoutError}
    q.dequeue()
    with pytest.raises(queue.Empty):
        q.dequeue()


@pytest.mark.threads
@pytest.mark.parametrize("error", [None, OSError("camera unplugged")])
def test_close_wakes_every_waiter(error):
    full, empty, in_place = tp.BufferQueue(8, 2, depth=1), tp.BufferQueue(8, 1), tp.BufferQueue(8, 1, depth=0)
    full.enqueue(full.alloc())
    producers = [blocked(full, full.enqueue, full.alloc(), timeout=None), blocked(full, full.alloc, timeout=None)]
    consumers = [
        blocked(empty, empty.dequeue, timeout=None),
        blocked(in_place, in_place.dequeue, tp.Slot(), timeout=None),
    ]
    loop = blocked(empty, list, empty)
    for q in (full, empty, in_place):
        q.close(error)
    for producer in producers:
        assert "closed" in str(producer.exception(PATIENCE)) and producer.exception().__cause__ is error
    for consumer in consumers:
        assert isinstance(consumer.exception(PATIENCE), OSError if error else tp.TensorpackError)
    assert loop.exception(PATIENCE) is error


@pytest.mark.native
def test_the_example_allocates_no_frame():
    example = Path(__file__).parents[2] / "examples" / "frame_queue.py"
    printed = run_python(f"import runpy; runpy.run_path({str(example)!r}, run_name='__main__')")
    frames, frame_bytes, allocated = map(int, re.findall(r"\d+", printed))
    assert frames == 100 and allocated < frame_bytes / 20
