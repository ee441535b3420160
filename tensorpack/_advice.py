"""Lets a message name an option as its reader would write it: `strict=False` in Python, `--no-strict` in a shell.

A message asks for the words while it is being made, so nothing has to rewrite it, or the user's text in it, later.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple


class Command(NamedTuple):
    """The command that is running, and how it spells keyword arguments."""

    name: str
    spell: Callable[[Mapping[str, object]], str]


_command: contextvars.ContextVar[Command | None] = contextvars.ContextVar("command", default=None)


@contextlib.contextmanager
def addressed_to(command: Command) -> Iterator[None]:
    token = _command.set(command)
    try:
        yield
    finally:
        _command.reset(token)


def _keyword(name: str, value: object) -> str:
    return f"{name}=" + ("" if value is ... else repr(value).replace("'", '"'))


def option(*names: str, **values: object) -> str:
    """`option(std=255)` gives `std=255` or `--std 255`, and `option("scale")` gives `scale=` or `--scale`."""
    given = dict.fromkeys(names, ...) | values
    command = _command.get()
    return command.spell(given) if command else ", ".join(map(_keyword, given, given.values()))


def phrase(python: str, shell: str = "", **by_command: str) -> str:
    """For advice that differs by more than spelling. By default, the command line leaves it out."""
    command = _command.get()
    return by_command.get(command.name, shell) if command else python
