# The tier whose kernels new work should use, by the name that `isa()` gives.
cpdef str isa()
# That tier, and then the weaker ones that take the boxes which it leaves.
cdef tuple tiers_in_use()
