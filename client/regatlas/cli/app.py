"""What both command-line programs share: their settings, and how a mistake ends a run."""

import gc
import io
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import regatlas
from regatlas.errors import RegatlasError, RegatlasWarning


def new_app(description: str) -> typer.Typer:
    program = typer.Typer(help=description, no_args_is_help=True, pretty_exceptions_enable=False)

    def print_version(asked: bool) -> None:
        if asked:
            print(f"regatlas {regatlas.__version__}")
            raise typer.Exit

    @program.callback()
    def _options(
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, help="Print the version.")
        ] = False,
    ) -> None: ...

    return program


def run(program: typer.Typer, name: str, arguments: Sequence[str] | None) -> None:
    """Run a program; what the user can mend ends in one message and status 1."""
    if threading.current_thread() is threading.main_thread():
        # Unwind on `kill` as on Ctrl-C, so that half-written files are removed.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has a code page.
        sys.stdout.reconfigure(errors="replace")
    # Importing the numeric libraries makes about half a million objects that last. The collector
    # would spend a fifth of a short command in going over them, so it waits for more than that.
    gc.set_threshold(1_000_000)
    try:
        with warnings.catch_warnings(action="always", category=RegatlasWarning):
            warnings.showwarning = _show_warning
            program(arguments, prog_name=name)
    except (RegatlasError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        if arguments is None:  # The process is about to end, and need not go over them either.
            gc.freeze()


def _show_warning(message: Warning | str, *_where: object, **_more: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


app = new_app("TF activity, cell types, signatures and driver TFs for single cells.")
