"""The exceptions that the package raises for bad input."""


class TensorpackError(Exception):
    """The base of every error that tensorpack raises."""


class LayoutError(TensorpackError, ValueError):
    """A format, dtype, shape or option is wrong."""


class BufferSizeError(TensorpackError, ValueError):
    """A buffer is not the size that its layout needs."""


class MissingExtraError(TensorpackError, ImportError):
    """An optional package is not installed."""
