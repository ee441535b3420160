"""The verbs: from their arguments, by way of the cache, to a `Pipeline`. Every error is raised here."""

from .verbs import pack as pack
from .verbs import repack as repack
from .verbs import unpack as unpack
