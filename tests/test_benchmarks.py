"""The benchmarks are too slow to run here, but they must keep up with the product's names."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = sorted(Path(__file__).with_name("benchmarks").glob("*.py"))


def imported_names(script):
    """Read from the text, since most scripts also import a peer that may not be installed."""
    for node in ast.walk(ast.parse(script.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("regatlas"):
            yield from ((node.module, alias.name) for alias in node.names)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_benchmark_imports_only_what_exists(script):
    for module, name in imported_names(script):
        assert hasattr(import_module(module), name) or import_module(f"{module}.{name}")
