"""Pickles and tracebacks name a class or function by its `__module__`, which must not pin a private file."""

import sys


def publish_all(package: str) -> None:
    """Makes a package the module of whatever it has imported so far of its `__all__`."""
    names = vars(sys.modules[package])
    for name in names["__all__"]:
        if callable(export := names.get(name)):
            export.__module__ = package
