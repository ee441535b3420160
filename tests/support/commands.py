"""Runs the command line in this process, as a shell would."""

import contextlib
import io
import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from tensorpack.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run(words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(shlex.split(words) if isinstance(words, str) else words)
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.getvalue(), err.getvalue())


def succeeds(line):
    result = run(line)
    assert (result.status, result.err) == (0, "")
    return result.out


def reported(line):
    return json.loads(succeeds(f"{line} --json"))


def fails(line):
    """Returns the message, which must be one line."""
    result = run(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1), result
    return result.err


def refuses(line):
    """As `fails`, and no file is made or changed."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = files()
    message = fails(line)
    assert files() == before
    return message


def followed(line, advice):
    """Runs a line that is refused, then again with the flags that the `advice` pattern finds in the message."""
    return succeeds(f"{line} {re.search(advice, refuses(line))[0]}")
