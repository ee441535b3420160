cimport numpy as cnp


cpdef cnp.ndarray aligned_empty(tuple shape, cnp.dtype dtype)
