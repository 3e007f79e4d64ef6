"""Sphinx's settings for the manual's site.

The pages are plain Markdown, so that they also read well in the repository. What only the site has
is added as they are read: its menu, the reference of functions and commands, and the changelog.
"""

import inspect
from types import ModuleType

import typer
from sphinx.application import Sphinx
from typer.cli import get_docs_for_click

import regatlas
import regatlas.cli
import regatlas_builder.cli

project = "regatlas"
release = regatlas.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_typehints = "none"  # The types' aliases, written out, would fill the signatures.
napoleon_custom_sections = ["Returns"]  # Ours are prose, not a list of values.
napoleon_use_param = False  # Parameters that share a description stay together.
smartquotes_action = "qe"  # An option's two hyphens are no dash.
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False

MENU = {
    "Studies": "study-one-sample study-cases-and-controls study-seurat",
    "Your data": "files inputs large-data",
    "The run": "report reading-the-report",
    "The steps": "quality clusters cell-types signatures scoring drivers comparing plots",
    "The atlas": "atlas building",
    "Methods and evidence": "methods evidence benchmarks from-r",
    "Reference": "reference api commands changelog architecture",
}


def directive(name: str, *lines: str) -> str:
    return "\n".join([f"```{name}", *lines, "```"])


def menu() -> list[str]:
    return [
        directive("{toctree}", ":hidden:", f":caption: {caption}", *pages.split())
        for caption, pages in MENU.items()
    ]


def public_objects(module: ModuleType) -> str:
    lines = []
    for name in sorted(module.__all__, key=str.lower):
        if inspect.isclass(getattr(module, name)):
            lines += [f".. autoclass:: {module.__name__}.{name}", "   :members:"]
            lines += ["   :inherited-members: BaseException"]
        elif callable(getattr(module, name)):
            lines += [f".. autofunction:: {module.__name__}.{name}"]
    return directive("{eval-rst}", *lines)


def commands(program: typer.Typer, name: str) -> str:
    command = typer.main.get_command(program)
    return get_docs_for_click(obj=command, ctx=typer.Context(command), name=name, indent=1)


def complete_page(_app: Sphinx, page: str, source: list[str]) -> None:
    added = []
    if page == "index":
        added = menu()
    elif page == "api":
        added = ["## Analysis", public_objects(regatlas), "## Plots", public_objects(regatlas.pl)]
    elif page == "commands":
        added = [
            commands(regatlas.cli.with_commands(), "regatlas"),
            commands(regatlas_builder.cli.app, "regatlas-build"),
        ]
    elif page == "changelog":
        source[0] = directive("{include} ../CHANGELOG.md")
    source[0] = "\n\n".join([source[0], *added])


def setup(app: Sphinx) -> None:
    app.connect("source-read", complete_page)
