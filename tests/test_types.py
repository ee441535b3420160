"""What a user's type checker makes of the package."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tensorpack as tp
from tensorpack._api import signatures

# In strict mode, an `ignore` that silences nothing is an error.
PROGRAM = """
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorpack as tp
from typing_extensions import assert_type

Array = npt.NDArray[Any]
x = np.ones((1, 3, 8, 8), "float32")
layout = tp.Layout("chw32", x.shape, "int8")
pinned = bytearray(layout.nbytes)

assert_type(tp.pack(x, layout, mean=(1, 2, 3), scale=0.1), Array)
assert_type(tp.pack(x, layout, out=None), Array)
assert_type(tp.pack(x, layout, scale=0.1, out=pinned), bytearray)
assert_type(tp.unpack(pinned, "chw32", x.shape, region=np.s_[:, :1]), Array)
assert_type(tp.unpack(pinned, layout, out=memoryview(pinned)), memoryview)
assert_type(tp.repack(pinned, layout, "chw4"), Array)
assert_type(tp.repack(pinned, layout, "chw4", source_scale=2, out=pinned), bytearray)
assert_type(tp.plan(x, layout)(x), Array)
assert_type(tp.plan(x, layout)(x, pinned), bytearray)
tp.pack(x, layout, scales=0.1)  # type: ignore[call-overload]
tp.pack(x, layout, out=pinned).shape  # type: ignore[attr-defined]
"""


@pytest.mark.native
def test_a_result_is_an_array_or_the_type_of_out(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # On PYTHONPATH, mypy treats the package as installed: it needs py.typed, and reports only on the program.
    environment = os.environ | {"PYTHONPATH": str(Path(tp.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("verb", [tp.pack, tp.unpack, tp.repack])
def test_the_overloads_have_every_keyword(verb):
    declared = getattr(signatures, f"{verb.__name__.title()}Keywords").__annotations__
    assert {*declared, "out"} == set(inspect.getfullargspec(verb).kwonlyargs)
