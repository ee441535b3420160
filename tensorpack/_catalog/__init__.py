"""What a format is: the named rows, the notation, the vendors' rules, the layouts, and their pictures."""

from .rows import named_format as named_format  # pickles of a format name it by this path
