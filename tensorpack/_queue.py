"""`BufferQueue`: a fixed set of buffers that threads hand to each other, after Ascend C's TQue.

A buffer is always in one place: the free list, the FIFO, or one `Slot`. Handing it on empties the slot, so a slot
that was kept too long cannot reach, free or queue a buffer that has since gone to someone else.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, overload

import numpy as np

from ._catalog.image_layout import ImageLayout
from ._catalog.layout import Layout
from ._checks import MAX_BYTES, round_up, whole_number
from ._errors import BufferSizeError, LayoutError, TensorpackError
from ._interop.arrays import Array, aligned_empty, as_array

_MOST_BUFFERS = 64
_OWN_ALIGNMENT = 256  # as every array that the package allocates
_VENDOR_ALIGNMENT = 32
_NUMBERS = (int, float, np.integer, np.floating)


class NothingFreeError(queue.Empty, queue.Full):
    """The free list is empty because the buffers are full, so callers may catch either."""


class _Buffer(NamedTuple):
    array: Array
    owner: object  # its queue's lock: the queue itself would form a cycle, and keep the memory alive


class Slot:
    """The right to use one buffer of a `BufferQueue`, until it is enqueued or freed.

    `Slot()` is empty. A queue of depth 0 fills it with `alloc(slot)`.
    """

    __module__ = "tensorpack"
    __slots__ = ("_buffer", "_queued")

    def __init__(self) -> None:
        self._buffer: _Buffer | None = None
        self._queued = False  # at depth 0 alone, where a queued buffer stays in its slot

    @property
    def array(self) -> Array:
        """The buffer, shaped and typed as the queue's layout stores it, or as flat bytes."""
        return self._held().array

    def _held(self) -> _Buffer:
        buffer = self._buffer
        if buffer is None:
            raise LayoutError(
                "This slot holds no buffer: it was freed or enqueued already, or never allocated. "
                "Use the slot from the latest alloc or dequeue."
            )
        if self._queued:
            raise LayoutError("This slot is queued. Take it back with dequeue(slot) first.")
        return buffer

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Slot cannot be copied or pickled: its buffer would have two owners. Copy slot.array.")

    def __repr__(self) -> str:
        return f"<Slot, {'empty' if self._buffer is None else 'queued' if self._queued else 'holding a buffer'}>"


class BufferQueue:
    """`count` aligned buffers, in one allocation or in `memory`, of which `depth` may be queued at once.

    Nothing blocks unless it is given a `timeout`, in seconds; None waits without limit. Depth 0 selects the
    in-place forms, `alloc(slot)` and `dequeue(slot)`.

        >>> frames = BufferQueue(Layout("chw32", (1, 3, 8, 8), "int8"), count=2)
        >>> frames.enqueue(frames.alloc())
        >>> slot = frames.dequeue()
        >>> slot.array.shape
        (1, 1, 8, 8, 32)
        >>> frames.free(slot)
    """

    __module__ = "tensorpack"

    def __init__(
        self, layout_or_nbytes: Layout | ImageLayout | int, count: int, *, depth: int | None = None, memory: Any = None
    ) -> None:
        layout = _layout_of(layout_or_nbytes)
        self._count = _checked_count(count)
        self._depth = self._count if depth is None else _checked_depth(depth)
        # Reentrant, so that a signal handler may call close.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._waiting = 0  # notifying costs as much as a whole call, so it is skipped while nobody waits
        # A stack: the buffer that was freed last is the likeliest to be in the cache.
        self._free = [_Buffer(array, self._lock) for array in reversed(_carve(layout, self._count, memory))]
        self._fifo: deque[_Buffer] = deque()
        self._closed = False
        self._error: BaseException | None = None

    @overload
    def alloc(self, *, timeout: float | None = 0) -> Slot: ...
    @overload
    def alloc(self, slot: Slot, *, timeout: float | None = 0) -> None: ...
    def alloc(self, slot: Slot | None = None, *, timeout: float | None = 0) -> Slot | None:
        """Takes a free buffer, with whatever it last held. Returns a new slot, or at depth 0 fills `slot`."""
        target = self._slot_to_fill("alloc", slot)
        with self._lock:
            if timeout != 0:
                self._wait(lambda: self._free or target._buffer, timeout)
            if target._buffer:
                raise LayoutError("This slot holds a buffer already. Free it first, or pass a new Slot().")
            if self._closed:
                self._refuse_as_closed("alloc")
            if not self._free:
                raise NothingFreeError(f"All {self._count} buffers are in use. Free one, or pass timeout= to wait.")
            target._buffer = self._free.pop()
        return target if slot is None else None

    def enqueue(self, slot: Slot, *, timeout: float | None = 0) -> None:
        """Hands the slot's buffer to whoever dequeues it. After an error, the caller still has it."""
        with self._lock:
            buffer = self._held_by(slot)
            if timeout != 0:
                self._wait(lambda: not self._is_full() or slot._buffer is not buffer, timeout)
                buffer = self._held_by(slot)
            if self._closed:
                self._refuse_as_closed("enqueue")
            if self._is_full():
                raise queue.Full(f"The queue holds its depth of {self._depth}. Dequeue one, or pass timeout= to wait.")
            if self._depth:
                slot._buffer = None
                self._fifo.append(buffer)
            else:
                slot._queued = True
            if self._waiting:
                self._changed.notify_all()

    @overload
    def dequeue(self, *, timeout: float | None = 0) -> Slot: ...
    @overload
    def dequeue(self, slot: Slot, *, timeout: float | None = 0) -> None: ...
    def dequeue(self, slot: Slot | None = None, *, timeout: float | None = 0) -> Slot | None:
        """Returns the oldest queued buffer in a new slot, or at depth 0 takes `slot` back once it is queued."""
        target = self._slot_to_fill("dequeue", slot)
        with self._lock:
            if self._take(target, timeout):
                return target if slot is None else None
            if self._error is not None:
                raise self._error
            if self._closed:
                self._refuse_as_closed("dequeue")
        what = "Nothing is queued" if slot is None else "This slot is not queued"
        raise queue.Empty(f"{what}. Enqueue first, or pass timeout= to wait.")

    def free(self, slot: Slot) -> None:
        """Gives the slot's buffer back for `alloc`. It need not have been queued, and the queue may be closed."""
        with self._lock:
            self._free.append(self._held_by(slot))
            slot._buffer = None
            if self._waiting:
                self._changed.notify_all()

    def close(self, error: BaseException | None = None) -> None:
        """Stops `alloc` and `enqueue`, and wakes every waiter. Consumers get what is queued, and then `error`."""
        if error is not None and not isinstance(error, BaseException):
            # Close all the same: this is called while a producer dies, and the consumer must not wait forever.
            mistake = LayoutError(f"close takes an exception, such as RuntimeError(...), but got {error!r}.")
            self.close(mistake)
            raise mistake
        with self._lock:
            self._closed = True
            if self._error is None:
                self._error = error
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Slot]:
        """Dequeues, waiting without limit, until the queue is closed and empty. The caller frees each slot."""
        if not self._depth:
            raise LayoutError("A queue of depth 0 has no order to iterate in. Call dequeue(slot), or give it a depth.")
        return self._drain()

    def _drain(self) -> Iterator[Slot]:
        while True:
            slot = Slot()
            with self._lock:
                if not self._take(slot, None):
                    break
            yield slot
        if self._error is not None:
            raise self._error

    def _take(self, slot: Slot, timeout: float | None) -> bool:
        """Gives `slot` the oldest queued buffer, or at depth 0 its own. False if there is none in time."""
        if not self._depth:
            if timeout != 0:
                self._wait(lambda: slot._queued or self._is_foreign(slot), timeout)
            if self._is_foreign(slot):
                _refuse_as_foreign()
            was_queued, slot._queued = slot._queued, False
            return was_queued
        if timeout != 0:
            self._wait(lambda: self._fifo, timeout)
        if not self._fifo:
            return False
        slot._buffer = self._fifo.popleft()
        if self._waiting:
            self._changed.notify_all()
        return True

    def _wait(self, ready: Callable[[], object], timeout: float | None) -> None:
        """Returns once `ready`, closed or out of time; the caller then looks at which."""
        if timeout is not None and not (isinstance(timeout, _NUMBERS) and timeout >= 0):
            raise LayoutError(f"timeout is {timeout!r}. Pass seconds from 0 up, or None to wait without limit.")
        if ready():
            return
        seconds = None if timeout is None else float(min(timeout, threading.TIMEOUT_MAX))
        self._waiting += 1
        try:
            self._changed.wait_for(lambda: ready() or self._closed, seconds)
        finally:
            self._waiting -= 1

    def _is_full(self) -> bool:
        return 0 < self._depth <= len(self._fifo)

    def _is_foreign(self, slot: Slot) -> bool:
        buffer = slot._buffer
        return buffer is not None and buffer.owner is not self._lock

    def _held_by(self, slot: object) -> _Buffer:
        buffer = _checked_slot(slot)._held()
        if buffer.owner is not self._lock:
            _refuse_as_foreign()
        return buffer

    def _slot_to_fill(self, method: str, slot: object) -> Slot:
        if self._depth and slot is None:
            return Slot()
        if self._depth:
            raise LayoutError(
                f"{method}(slot) is the in-place form, for depth 0, but this queue has depth {self._depth}. "
                f"Write slot = {method}(); a timeout goes by keyword."
            )
        if slot is None:
            raise LayoutError(f"A queue of depth 0 has only the in-place forms. Keep a Slot() and call {method}(slot).")
        return _checked_slot(slot)

    def _refuse_as_closed(self, method: str) -> NoReturn:
        raise TensorpackError(f"Cannot {method}: the queue is closed.") from self._error

    def __repr__(self) -> str:
        closed = ", closed" if self._closed else ""
        return f"<BufferQueue of depth {self._depth}, {len(self._free)} of {self._count} buffers free{closed}>"


def _refuse_as_foreign() -> NoReturn:
    raise LayoutError("This slot holds a buffer of another queue. Pass it to the queue that allocated it.")


def _checked_slot(slot: object) -> Slot:
    if not isinstance(slot, Slot):
        raise LayoutError(f"Expected a Slot, but got a {type(slot).__name__}. Pass the slot itself, not its array.")
    return slot


def _layout_of(spec: object) -> Layout | ImageLayout:
    nbytes = spec.nbytes if isinstance(spec, Layout | ImageLayout) else whole_number(spec)
    if nbytes is None or not 1 <= nbytes <= MAX_BYTES // _MOST_BUFFERS:
        raise LayoutError(f"Cannot make buffers for {spec!r}. Pass a layout or a number of bytes, from 1 to 2**54.")
    return spec if isinstance(spec, Layout | ImageLayout) else Layout("linear", (nbytes,), np.uint8)


def _checked_count(count: object) -> int:
    number = whole_number(count)
    if number is None or not 1 <= number <= _MOST_BUFFERS:
        raise LayoutError(f"count is {count!r}, but a queue has 1 to {_MOST_BUFFERS} buffers.")
    return number


def _checked_depth(depth: object) -> int:
    number = whole_number(depth)
    if number is None or number < 0:
        raise LayoutError(f"depth is {depth!r}. Pass how many buffers may be queued at once, or 0 for in-place use.")
    return number


def _carve(layout: Layout | ImageLayout, count: int, memory: object) -> list[Array]:
    stride = round_up(layout.nbytes, _OWN_ALIGNMENT if memory is None else _VENDOR_ALIGNMENT)
    block = aligned_empty((count * stride,), np.dtype(np.uint8)) if memory is None else _aligned(memory, count, stride)
    buffers = (block[index * stride :][: layout.nbytes] for index in range(count))
    return [buffer.view(layout._storage_dtype).reshape(layout.storage_shape) for buffer in buffers]


def _aligned(memory: object, count: int, stride: int) -> Array:
    """The caller's memory as bytes, from its first aligned address on."""
    array = as_array(memory, for_writing=True)
    if not array.flags.writeable or not array.flags.c_contiguous or array.dtype.hasobject:
        raise LayoutError("memory must be writable, C-contiguous and hold plain values, as a bytearray or mmap does.")
    skipped = -array.ctypes.data % _VENDOR_ALIGNMENT
    if array.nbytes < skipped + count * stride:
        alignment = f", after {skipped} to reach a multiple of {_VENDOR_ALIGNMENT}" if skipped else ""
        raise BufferSizeError(
            f"memory has {array.nbytes} bytes, but {count} buffers of {stride} need {count * stride}{alignment}. "
            f"{count * stride + _VENDOR_ALIGNMENT} are enough at any address."
        )
    return array.reshape(-1).view(np.uint8)[skipped:]
