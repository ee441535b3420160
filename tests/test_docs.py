"""Every example runs: those of the README and the docs top to bottom on each page, in an empty folder."""

import ast
import doctest
import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest

import tensorpack as tp
from support.processes import run_python

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = re.compile(r"<!-- not run: \S.*-->")


def program_of(page):
    """The page with all but its runnable blocks blanked, so that a traceback gives the page's line numbers."""
    program, previous, indent, running = [], "", None, False
    for line in page.splitlines():
        text = line.strip()
        is_fence = text.startswith("```")
        if is_fence and indent is None:
            indent, running = line.index("`"), text == "```python" and not NOT_RUN.fullmatch(previous)
        elif is_fence:
            indent, running = None, False
        program.append(line[indent:] if running and not is_fence else "")
        previous = text or previous
    assert indent is None, "a code block is never closed"
    return "\n".join(program)


def test_blocks_are_found_and_skipped_as_marked():
    page = "```python\na\n```\n<!-- not run: needs a GPU -->\n```python\nb\n```\n```sh\nc\n```\n  ```python\n  d\n  ```"
    assert {number: line for number, line in enumerate(program_of(page).split("\n"), 1) if line} == {2: "a", 12: "d"}


PROGRAMS = {page.relative_to(ROOT).as_posix(): program_of(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [page for page, program in PROGRAMS.items() if program.strip()])
def test_the_examples_run(page):
    if "import torch" in PROGRAMS[page] and not importlib.util.find_spec("torch"):
        pytest.skip("this page needs torch, which is too large for the `test` extra")
    run_python(f"exec(compile({PROGRAMS[page]!r}, {str(ROOT / page)!r}, 'exec'))")


def docstrings_of(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    holders = (node for node in nodes if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)))
    return "\n\n".join(filter(None, map(ast.get_docstring, holders)))


DOCUMENTED = [path for path in Path(tp.__path__[0]).rglob("*.py") if ">>> " in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", sorted(DOCUMENTED), ids=lambda path: path.stem)
def test_the_docstrings_are_right(path):
    module = importlib.import_module(".".join(path.relative_to(Path(tp.__path__[0]).parent).with_suffix("").parts))
    names = {"np": np, **{name: getattr(tp, name) for name in tp.__all__}}
    # Public classes claim the package as their module, which would hide them from `testmod`.
    test = doctest.DocTestParser().get_doctest(docstrings_of(path), vars(module) | names, path.name, str(path), 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > failed == 0
