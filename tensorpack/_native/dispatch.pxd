# The tier whose kernels new work should use, by the name that `isa()` gives.
cpdef str isa()
