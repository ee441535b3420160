# Makes a kernel of a function that does one batch of contiguous elements.
from libc.stdint cimport uint8_t

from tensorpack._native.kernel cimport tp_box, tp_kernel

ctypedef void (*Batch)(const tp_box*, uint8_t*, const uint8_t*, const uint8_t*, uint8_t*, Py_ssize_t) noexcept nogil


# In C++, because Cython cannot pass a function to a template.
cdef extern from "simd/kernel.h":
    """
    template <auto Batch, Py_ssize_t Most>
    static void tp_in_batches(const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* second,
                              uint8_t* third) {
      const tp_loop outer = box->outer, middle = box->middle, inner = box->inner;
      for (Py_ssize_t o = 0; o < outer.times; ++o)
        for (Py_ssize_t m = 0; m < middle.times; ++m)
          for (Py_ssize_t i = 0; i < inner.times; i += Most)
            Batch(box, target + o * outer.target + m * middle.target + i * inner.target,
                  source + o * outer.source + m * middle.source + i * inner.source,
                  second + o * outer.second + m * middle.second + i * inner.second,
                  third + o * outer.third + m * middle.third, inner.times - i < Most ? inner.times - i : Most);
    }
    #define TP_IN_BATCHES(batch, most) tp_in_batches<batch, most>
    """
    # Runs a box's three loops, the inner one `most` elements at a time. Both arguments must be constants.
    tp_kernel in_batches "TP_IN_BATCHES"(Batch batch, Py_ssize_t most)
