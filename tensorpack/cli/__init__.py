"""The `tensorpack` command."""

from .._exports import publish_all as _publish_all
from ._main import main

__all__ = ["main"]
_publish_all(__name__)
