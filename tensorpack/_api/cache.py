"""The bounded cache of prepared calls."""

from collections.abc import Hashable
from typing import Any, TypeVar

from .._native.fingerprint import forget_keys

Value = TypeVar("Value")

MOST_JOBS = 256

jobs: dict[Hashable, Any] = {}


def remember(cache: dict[Hashable, Value], key: Hashable | None, value: Value, most: int) -> Value:
    """Adds an entry, dropping the oldest if need be. It takes no lock, which a fork could leave held."""
    if key is not None:
        if len(cache) >= most:
            for old in list(cache)[: max(most // 8, len(cache) - most + 1)]:
                cache.pop(old, None)
        cache[key] = value
    return value


def clear() -> None:
    jobs.clear()
    forget_keys()
