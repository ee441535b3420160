"""The kernels in portable code, which take every box on any CPU."""
