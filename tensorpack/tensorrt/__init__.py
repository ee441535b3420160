"""Layouts from TensorRT engines and cuDLA loadables, and trtexec's files. Never imports `tensorrt`."""

from .._exports import publish_all as _publish_all
from ._calibration import read_calibration_cache
from ._cudla import layout_from_cudla
from ._dumps import read_dump
from ._engine import layout_of

__all__ = ["layout_from_cudla", "layout_of", "read_calibration_cache", "read_dump"]
_publish_all(__name__)
