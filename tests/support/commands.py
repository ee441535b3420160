"""Runs the command line in this process, as a shell would."""

import contextlib
import io
import json
import shlex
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
