"""The compiled kernels of tensorpack.ggml."""
