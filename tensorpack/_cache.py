"""The bounded caches of what has been validated."""

from collections.abc import Hashable
from typing import Any, TypeVar

from ._native.fingerprint import forget_keys

Value = TypeVar("Value")

MOST_ENTRIES = 256

recipes: dict[Hashable, Any] = {}  # by a verb's arguments, less its operands
tables: dict[Hashable, Any] = {}  # by the values of the options, whatever the shape
skeletons: dict[Hashable, Any] = {}  # by a layout's arguments, less its extents


def remember(cache: dict[Hashable, Value], key: Hashable | None, value: Value, most: int = MOST_ENTRIES) -> Value:
    """Adds an entry, dropping the oldest if need be. It takes no lock, which a fork could leave held."""
    if key is not None:
        if len(cache) >= most:
            for old in list(cache)[: max(most // 8, len(cache) - most + 1)]:
                cache.pop(old, None)
        cache[key] = value
    return value


def clear() -> None:
    recipes.clear()
    tables.clear()
    skeletons.clear()
    forget_keys()
