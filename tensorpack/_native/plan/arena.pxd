# The passes are `noexcept` and hold no Python object, so a lack of memory or an overflow can leave them as a C++
# exception. Their caller turns it into Python's.

cdef extern from "plan/arena.h" nogil:
    ctypedef Py_ssize_t Index "ptrdiff_t"

    cdef cppclass Arena "tp_arena":
        void enter(Index block_bytes)
        void leave()

    cdef cppclass List "tp_list"[T]:
        Index count
        T* begin()
        T* end()
        T& operator[](Index position)
        T& last()
        void add(const T& item)
        void extend(List[T] more)
        List[T] copy()
        List[T] first(Index number)
        List[T] replaced(Index position, const T& item)
        List[T] without(Index position)

    void overflow "tp_overflow"()
