# Does items [first, last). `worker` is below the thread count, and no two running tasks of a call share it.
ctypedef void (*Task)(void* context, Py_ssize_t first, Py_ssize_t last, int worker) noexcept nogil

# Validates a caller's `threads`; for None, picks by `cost`: the work, as the bytes that a copy moves in that time.
cdef int thread_count(object threads, Py_ssize_t cost) except -1

# Runs `task` over `count` items that together have that `cost`. Call it holding the GIL, which it releases.
# Tasks run in the default floating-point mode, and the caller gets its own back.
# A long call runs in slices, and Ctrl-C raises between them.
cdef int run(Task task, void* context, Py_ssize_t count, Py_ssize_t cost, int threads) except -1
