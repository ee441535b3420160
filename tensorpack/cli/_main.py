"""Parses the command line, runs one command, and turns every expected failure into a message and an exit status."""

import argparse
import functools
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

from .._advice import Command, addressed_to
from .._errors import TensorpackError
from ._report import complain
from ._spelling import as_flags

# Each has a module of its name.
_COMMANDS = ("demo", "formats", "info", "pack", "unpack", "repack", "identify", "compare", "aipp", "quantize")
_EXAMPLES = """
  tensorpack demo
  tensorpack info dla_hwc4 --shape 1x3x300x300 --dtype int8
  tensorpack pack x.npy -f chw16 --dtype fp16 -o x.bin
  tensorpack unpack y.output.1.255.80.80.int8.raw -f chw32 --scale 0.11 -o y.npy

Each command has its own --help. The exit status is 1 if a check fails, and 2 for a mistake.
"""
_MISTAKE = 2
_KILLED = 128  # plus the signal's number, as shells report it


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, examples: str, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(epilog=f"examples:{examples}", formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        complain(f"{message}{'' if message.endswith(('.', '?')) else '.'} See {self.prog} --help.")
        sys.exit(_MISTAKE)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *arguments: Any, **options: Any) -> None:
        from importlib import metadata  # slow to import

        try:
            print(f"tensorpack {metadata.version('tensorpack-layouts')}")
        except metadata.PackageNotFoundError:
            print("tensorpack, not installed")
        parser.exit()


def _module_of(command: str) -> ModuleType:
    return importlib.import_module(f"._{command}", __package__)


def _build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """A command starts sooner without the others' imports."""
    parser = _Parser(prog="tensorpack", description="Repack tensors between accelerator layouts.", examples=_EXAMPLES)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name in words[:1] if words and words[0] in _COMMANDS else _COMMANDS:
        module = _module_of(name)
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY, examples=module.EXAMPLES)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="report in JSON")
    return parser


def _with_negative_values_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--mean -1,0,1` for an option."""
    joined: list[str] = []
    for word in words:
        is_negative = word[:1] == "-" and word[1:].lstrip(".")[:1].isdigit()
        if is_negative and joined and joined[-1].startswith("--") and joined[-1] != "--" and "=" not in joined[-1]:
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _run(words: Sequence[str]) -> int:
    parser = _build_parser(words)
    arguments = argparse.Namespace()
    spell = functools.partial(as_flags, arguments)
    with addressed_to(Command("", spell)):
        parser.parse_args(_with_negative_values_attached(words), arguments)
    if arguments.command is None:
        parser.print_help()
        return 0
    try:
        with addressed_to(Command(arguments.command, spell)):
            status: int = _module_of(arguments.command).run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _KILLED + signal.SIGPIPE
    except TensorpackError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        complain("Out of memory. Check the shape.")
    return _MISTAKE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `tensorpack` with these arguments, or the process's own, and returns the exit status."""
    if argv is None and threading.current_thread() is threading.main_thread():
        # Exiting by an exception removes a half-written file.
        for stop in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) is signal.SIG_DFL:
                signal.signal(stop, lambda number, frame: sys.exit(_KILLED + number))
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        complain("Interrupted.")
        return _KILLED + signal.SIGINT
