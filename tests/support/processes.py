"""Runs code in a fresh interpreter, for tests of imports, the environment, signals and exit."""

import os
import subprocess
import sys
import tempfile
import textwrap


def run_python(code, *, timeout=120, **environment):
    """Returns what `code` printed, and fails unless it exits cleanly."""
    # In the checkout, Python would import the sources instead of the build under test.
    with tempfile.TemporaryDirectory() as elsewhere:
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            cwd=elsewhere,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
