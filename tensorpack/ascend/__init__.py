"""Huawei Ascend: tensor formats, AIPP and the inputs of a model. Needs neither the toolkit nor a chip."""

from .._exports import publish_all as _publish_all
from ._config import AippConfig
from ._formats import FRACTAL_NZ, FRACTAL_Z, FRACTAL_Z_3D, NC1HWC0, NC1HWC0_C04, NDC1HWC0, format
from ._input import Input
from ._model import Model
from ._parse import parse_aipp, read_aipp
from ._preprocess import preprocess

__all__ = [
    "FRACTAL_NZ",
    "FRACTAL_Z",
    "FRACTAL_Z_3D",
    "NC1HWC0",
    "NC1HWC0_C04",
    "NDC1HWC0",
    "AippConfig",
    "Input",
    "Model",
    "format",
    "parse_aipp",
    "preprocess",
    "read_aipp",
]
_publish_all(__name__)
