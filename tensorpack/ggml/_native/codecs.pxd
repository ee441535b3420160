from tensorpack.ggml._native.table cimport TpGgmlKernels


# The kernels of the tier in use.
cdef const TpGgmlKernels* kernels() except NULL
