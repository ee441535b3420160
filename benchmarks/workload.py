"""A case made real: its buffers, and tensorpack's call on them."""

from functools import partial

import numpy as np

import tensorpack as tp
from cases import Case
from timing import Call, placed


def sample(shape: tuple[int, ...], dtype: str | np.dtype) -> np.ndarray:
    """Random values. They repeat with a prime period, which is quick and lines up with no axis."""
    rng, period = np.random.default_rng(0), 100_003
    values = rng.standard_normal(period) if np.dtype(dtype).kind == "f" else rng.integers(0, 256, period)
    return np.resize(values.astype(dtype), shape)


class Workload:
    """`ours()` fills `out` from `source`. For a frame, `source` is the BGR image."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.layout = tp.Layout(case.format, case.shape, case.dtype, strict=False)
        self.source_layout = tp.Layout(case.source_format or case.format, case.shape, case.dtype, strict=False)
        if case.verb == "unpack":
            self.source, self.out = self._packed(self.layout), self._plain(case.shape)
        elif case.verb == "repack":
            self.source, self.out = self._packed(self.source_layout), self._packed(self.layout)
        else:
            shape = (case.shape[0], *case.shape[2:], 3) if case.verb == "frame" else case.shape
            self.source, self.out = self._plain(shape), self._packed(self.layout)
        self.bytes_moved = self.source.nbytes + self.out.nbytes

    @staticmethod
    def _packed(layout: tp.Layout) -> np.ndarray:
        return placed(sample(layout.storage_shape, layout.dtype))

    def _plain(self, shape: tuple[int, ...]) -> np.ndarray:
        margin = 3 * self.case.cropped
        values = sample((*shape[:-1], shape[-1] + margin), self.case.plain_dtype or self.case.dtype)
        return placed(values, self.case.plain_offset)[..., margin:]

    def ours(self, threads: int | None = 1) -> Call:
        case = self.case
        options = {**case.options, "out": self.out, "threads": threads}
        if case.verb == "unpack":
            return partial(tp.unpack, self.source, self.layout, dtype=case.plain_dtype, **options)
        if case.verb == "repack":
            return partial(tp.repack, self.source, self.source_layout, self.layout, **options)
        if case.verb == "frame":
            return partial(tp.pack, self.source[..., ::-1], self.layout, axes="NHWC", **options)
        return partial(tp.pack, self.source, self.layout, **options)

    def plan(self, threads: int | None = None) -> tp.Plan:
        """The plan behind `ours`, to see which kernels it uses."""
        case = self.case
        if case.verb == "unpack":
            options = {f"source_{name}": value for name, value in case.options.items()}
            return tp.plan(self.layout, "linear", dtype=case.plain_dtype, strict=False, threads=threads, **options)
        if case.verb == "frame":
            return tp.plan(self.source[..., ::-1], self.layout, axes="NHWC", threads=threads, **case.options)
        source = self.source_layout if case.verb == "repack" else self.source
        return tp.plan(source, self.layout, threads=threads, **case.options)

    def result_of(self, call: Call, garbage: int = 0) -> np.ndarray:
        self.out[...] = garbage
        call()
        return self.out.copy()

    def verify(self, by_numpy: Call) -> np.ndarray:
        """Stops unless tensorpack writes the very bytes that NumPy does, and zeros in the padding. Returns them."""
        expected = self.result_of(by_numpy)
        if self.result_of(self.ours(), garbage=85).tobytes() != expected.tobytes():
            raise SystemExit(f"tensorpack's result differs from NumPy's: {self.case}")
        return expected
