"""Every public function and plot documents each of its parameters, and has an example."""

import ast
import inspect

import pytest

import regatlas as ra

PUBLIC = {
    f"{prefix}.{name}": getattr(module, name)
    for prefix, module in (("ra", ra), ("ra.pl", ra.pl))
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_parameters_and_example(name):
    signature = inspect.signature(PUBLIC[name])
    text, _, example = inspect.getdoc(PUBLIC[name]).partition("\n\nExamples\n--------\n>>> ")
    entries = text.partition("Parameters\n----------\n")[2].partition("\n\nReturns\n")[0]
    headings = [line for line in entries.splitlines() if line[:1].isalpha()]
    assert sorted(", ".join(headings).split(", ")) == sorted(signature.parameters)

    calls = [node for node in ast.walk(ast.parse(example)) if isinstance(node, ast.Call)]
    (call,) = (each for each in calls if ast.unparse(each.func) == name)
    signature.bind(*call.args, **{each.arg: each.value for each in call.keywords})


@pytest.mark.parametrize(
    "name", [name for name, _ in inspect.getmembers(ra.Atlas, inspect.isfunction) if name[0] != "_"]
)
def test_queries_of_the_atlas(name):
    query = getattr(ra.Atlas, name)
    text, _, example = inspect.getdoc(query).partition("\n\nExamples\n--------\n>>> ")
    assert set(inspect.signature(query).parameters) - {"self"} <= set(text.splitlines())
    assert f".{name}(" in example
