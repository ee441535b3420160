"""The compiled part: tier dispatch, the thread pool, the executor and its kernels."""
