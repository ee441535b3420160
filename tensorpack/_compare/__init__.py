"""Looking at a buffer: what it holds, and which layouts it could be in."""

from .values import Comparison as Comparison
from .values import compare as compare
