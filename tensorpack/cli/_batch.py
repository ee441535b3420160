"""Runs a conversion on one file or on many."""

import contextlib
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from .._advice import phrase
from .._errors import LayoutError, TensorpackError
from ._report import report, shell_word
from ._suffixes import names_a_file

# From (input, output) to the facts of the report, and its lines.
Convert: TypeAlias = Callable[[str, str], tuple[dict[str, Any], list[str]]]

_BAR_WIDTH = 30


def add_files(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN", help=what)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a file; a folder, for many inputs")


@contextlib.contextmanager
def about(path: str) -> Iterator[None]:
    """Makes an error name the file that it is about."""
    try:
        yield
    except TensorpackError as error:
        raise error if str(error).startswith(path) else type(error)(f"{path}: {error}") from None


def check_spares_inputs(inputs: list[str], outputs: list[str]) -> None:
    existing = {os.path.realpath(path) for path in inputs}
    for output in outputs:
        if os.path.realpath(output) in existing:
            raise LayoutError(f"The output {output} is also an input. Name another.")


def check_inputs(arguments: Namespace, outputs: list[str]) -> None:
    inputs = arguments.inputs
    for path in inputs:
        if os.path.isdir(path):
            raise LayoutError(f"{path} is a folder. Name its files, as in {os.path.join(shell_word(path), '*')}.")
        os.stat(path)
    check_spares_inputs([*inputs, arguments.calib] if arguments.calib else inputs, outputs)


def is_a_file(output: str) -> bool:
    """With many inputs, a new name that promises no content is taken for a folder's."""
    return not os.path.isdir(output) and (os.path.exists(output) or names_a_file(output))


def _outputs(inputs: list[str], output: str, suffix: str) -> list[str]:
    if not output:
        raise LayoutError("The output's name is empty. Name a file or a folder.")
    if len(inputs) == 1 and not (os.path.isdir(output) or output.endswith(os.sep)):
        return [output]
    if is_a_file(output):
        gather = phrase("", pack=f", or pass --batch {len(inputs)} if they are items of shape (C, H, W)")
        raise LayoutError(
            f"Each input makes its own file, but the output {output} is no folder. Name a folder{gather}."
        )
    sources: dict[str, str] = {}
    for path in inputs:
        target = os.path.join(output, os.path.splitext(os.path.basename(path))[0] + suffix)
        if target in sources:
            raise LayoutError(f"{sources[target]} and {path} would both become {target}. Give each its own -o.")
        sources[target] = path
    return list(sources)


@contextlib.contextmanager
def progress(total: int, things: str) -> Iterator[Callable[[int], None]]:
    is_shown = total > 1 and sys.stderr.isatty()

    def draw(line: str) -> None:
        if is_shown:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield lambda done: draw(f"[{'#' * (_BAR_WIDTH * done // total):-<{_BAR_WIDTH}}] {done}/{total} {things}")
    finally:
        draw("")


def checked_outputs(arguments: Namespace, suffix: str) -> list[str]:
    outputs = _outputs(arguments.inputs, arguments.output, suffix)
    check_inputs(arguments, outputs)
    return outputs


def convert_files(arguments: Namespace, outputs: list[str], convert: Convert) -> int:
    """Stops at the first failure. The files before it are complete, and the rest are untouched."""
    inputs = arguments.inputs
    if outputs != [arguments.output]:
        os.makedirs(arguments.output, exist_ok=True)
    results = []
    lines: list[str] = []
    with progress(len(inputs), "files") as show:
        for done, (source, target) in enumerate(zip(inputs, outputs, strict=True)):
            show(done)
            with about(source):
                facts, lines = convert(source, target)
            results.append({"input": source, "output": target, **facts})
    if len(inputs) > 1:
        lines = [f"Wrote {len(inputs)} files to {arguments.output}. The last:", *lines]
    report(arguments, results, lines)
    return 0
