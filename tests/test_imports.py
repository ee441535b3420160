"""Imports run one way: no cycle, even through an import inside a function, and none from the core to a subpackage."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import tensorpack

ROOT = Path(tensorpack.__file__).parent
MODULES = {".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
BUILT_ON_THE_CORE = ("tensorpack.ascend", "tensorpack.cli", "tensorpack.ggml", "tensorpack.tensorrt")


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (alias.name for alias in node.names):
                candidates = (f"{base}.{name}", f"{base}.{name}.__init__", f"{base}.__init__")
                yield next((candidate for candidate in candidates if candidate in MODULES), base)


def test_imports_run_one_way():
    graph = {module: set(imports_of(module)) for module in MODULES}
    graphlib.TopologicalSorter(graph).prepare()  # raises for a cycle, and names it
    for module, imported in graph.items():
        if not module.startswith((*BUILT_ON_THE_CORE, "tensorpack.__main__")):
            assert not [name for name in imported if name.startswith(BUILT_ON_THE_CORE)], module
