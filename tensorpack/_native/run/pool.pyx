"""A small lazy thread pool. OpenMP is no option: libgomp hangs in a forked child.

The caller works too, and takes chunks from the same atomic counter as the workers, so it never waits for a
sleeper to wake. A second caller that finds the pool busy runs inline. A forked child starts afresh.
"""

import operator
import os

from tensorpack._errors import LayoutError, TensorpackError

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.atomic cimport atomic


cdef extern from "<signal.h>" nogil:
    ctypedef struct sigset_t:
        pass
    int SIG_SETMASK, SIGBUS, SIGSEGV
    int sigfillset(sigset_t*)
    int sigdelset(sigset_t*, int)
    int pthread_sigmask(int, const sigset_t*, sigset_t*)

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t)
    int pthread_atfork(void*, void*, void (*)() noexcept nogil)
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_signal(pthread_cond_t*)

cdef extern from "float_mode.h" nogil:
    ctypedef struct tp_float_mode:
        pass
    tp_float_mode tp_enter_default_float_mode()
    tp_float_mode tp_swap_float_mode(tp_float_mode)

cdef enum:
    MAX_THREADS = 64
    # Costs are in bytes moved, read plus written.
    KEEP_GIL_BELOW = 16 << 10  # handing the GIL over would take longer than the work
    COST_PER_THREAD = 2 << 20  # waking a thread for less does not pay
    CHUNK_COST = 256 << 10
    SLICE_COST = 256 << 20  # per thread, between two looks at Ctrl-C
    SPINS = 100000  # about as long as a worker's last chunk takes

cdef struct Shares:
    Task task
    void* context
    Py_ssize_t end
    Py_ssize_t chunk

cdef pthread_mutex_t _lock
cdef pthread_cond_t _seat_offered, _all_left
cdef atomic[bint] _busy  # whoever sets it owns the shares
cdef atomic[Py_ssize_t] _next_item
cdef atomic[int] _working
cdef Shares _shares
cdef int _free_seats  # under _lock; a seat's number is its worker's index
cdef int _started


cdef void _reset() noexcept nogil:
    global _free_seats, _started
    pthread_mutex_init(&_lock, NULL)
    pthread_cond_init(&_seat_offered, NULL)
    pthread_cond_init(&_all_left, NULL)
    _busy.store(False)
    _working.store(0)
    _free_seats = _started = 0


cdef void _drain(int worker) noexcept nogil:
    cdef Py_ssize_t first = _next_item.fetch_add(_shares.chunk)
    while first < _shares.end:
        _shares.task(_shares.context, first, min(first + _shares.chunk, _shares.end), worker)
        first = _next_item.fetch_add(_shares.chunk)


cdef void* _work(void* _unused) noexcept nogil:
    global _free_seats
    cdef int seat
    tp_enter_default_float_mode()  # a thread inherits its mode
    pthread_mutex_lock(&_lock)
    while True:
        while _free_seats == 0:
            pthread_cond_wait(&_seat_offered, &_lock)
        seat = _free_seats
        _free_seats -= 1
        _working.fetch_add(1)
        pthread_mutex_unlock(&_lock)
        _drain(seat)
        pthread_mutex_lock(&_lock)
        if _working.fetch_sub(1) == 1:
            pthread_cond_signal(&_all_left)


cdef void _start_workers(int wanted) noexcept nogil:
    """A thread that fails to start only leaves more for the others."""
    global _started
    cdef pthread_t thread
    cdef sigset_t blocked, before
    # Signals belong to Python's threads; faults must still reach faulthandler.
    sigfillset(&blocked)
    sigdelset(&blocked, SIGSEGV)
    sigdelset(&blocked, SIGBUS)
    pthread_sigmask(SIG_SETMASK, &blocked, &before)
    while _started < wanted and pthread_create(&thread, NULL, _work, NULL) == 0:
        pthread_detach(thread)
        _started += 1
    pthread_sigmask(SIG_SETMASK, &before, NULL)


cdef void _share(Shares shares, Py_ssize_t first, int threads) noexcept nogil:
    global _shares, _free_seats
    cdef int spins = 0
    if threads == 1 or shares.end - first <= shares.chunk or _busy.exchange(True):
        shares.task(shares.context, first, shares.end, 0)
        return
    if _started < threads - 1:
        _start_workers(threads - 1)
    _shares = shares
    _next_item.store(first)
    pthread_mutex_lock(&_lock)
    _free_seats = threads - 1
    pthread_mutex_unlock(&_lock)
    for _ in range(threads - 1):
        pthread_cond_signal(&_seat_offered)

    _drain(0)

    while _working.load() and spins < SPINS:
        spins += 1
    pthread_mutex_lock(&_lock)
    _free_seats = 0
    while _working.load():
        pthread_cond_wait(&_all_left, &_lock)
    pthread_mutex_unlock(&_lock)
    _busy.store(False)


cdef int run(Task task, void* context, Py_ssize_t count, Py_ssize_t cost, int threads) except -1:
    cdef tp_float_mode callers
    if count <= 0:
        return 0
    if cost < KEEP_GIL_BELOW:
        callers = tp_enter_default_float_mode()
        task(context, 0, count, 0)
        tp_swap_float_mode(callers)
        return 0
    cdef Py_ssize_t item_cost = max(cost // count, 1)
    cdef Py_ssize_t per_slice = max(<Py_ssize_t>SLICE_COST // item_cost, 1) * threads
    cdef Py_ssize_t first = 0
    cdef Shares shares = Shares(task, context, 0, max(<Py_ssize_t>CHUNK_COST // item_cost, 1))
    while first < count:
        if first:
            PyErr_CheckSignals()
        shares.end = first + min(per_slice, count - first)
        with nogil:
            callers = tp_enter_default_float_mode()
            _share(shares, first, threads)
            tp_swap_float_mode(callers)
        first = shares.end
    return 0


@cython.final
@cython.auto_pickle(False)
cdef class DefaultFloatMode:
    """`with DefaultFloatMode():` gives Python's and NumPy's arithmetic the floating-point mode that tasks run in."""

    cdef tp_float_mode callers

    def __enter__(self):
        self.callers = tp_enter_default_float_mode()

    def __exit__(self, kind, error, traceback):
        tp_swap_float_mode(self.callers)


cpdef checked_threads(threads):
    """`threads` as None or a positive int."""
    if threads is None or (type(threads) is int and threads > 0):
        return threads
    try:
        count = 0 if isinstance(threads, bool) else operator.index(threads)
    except TypeError:
        count = 0
    if count < 1:
        raise LayoutError(f"threads is {threads!r}. Pass a whole number from 1 up, or None to pick by size.")
    return count


cdef object _thread_limit():
    setting = os.environ.get("TENSORPACK_NUM_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise TensorpackError(
            f"TENSORPACK_NUM_THREADS is {setting!r}. Set it to a whole number from 1 up, or unset it."
        )
    return int(setting)


cdef int thread_count(object threads, Py_ssize_t cost) except -1:
    cdef Py_ssize_t useful = min(cost // (COST_PER_THREAD if threads is None else CHUNK_COST), MAX_THREADS)
    limit = checked_threads(threads)
    if useful < 2:
        return 1
    return min(limit or _thread_limit(), <object>useful)


def started_workers():
    """How many threads the pool has started in this process."""
    return _started


_reset()
pthread_atfork(NULL, NULL, _reset)
