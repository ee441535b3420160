"""What a format is: the named rows, the notation, the vendors' rules, the layouts, and their pictures."""

from .rows import named_format as named_format

named_format.__module__ = __name__  # stored pickles of a format name this path, so new ones pin no other
